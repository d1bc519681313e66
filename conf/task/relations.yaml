name: relations
relation_context: 16 # tokens on each side of the pair's sentences
auxiliary: null # tasks to train jointly on the same texts: entities, related

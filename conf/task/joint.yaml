name: joint
entity_context: 32 # tokens of the neighbouring sentences, on each side
relation_context: 16
auxiliary: null # tasks to train jointly on the same texts: entities, related

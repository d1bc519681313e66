name: distilbert/distilroberta-base

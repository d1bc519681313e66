name: microsoft/deberta-v3-small

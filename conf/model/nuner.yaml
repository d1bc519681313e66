name: numind/NuNER-v2.0

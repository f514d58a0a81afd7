"""Arrays in, arrays out: the numerical parts that rules are made of."""

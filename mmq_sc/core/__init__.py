"""Arrays in, arrays out: nothing here knows of AnnData, pandas or plots."""

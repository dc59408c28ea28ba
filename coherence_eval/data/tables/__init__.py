"""Tables with pictures inside them: TSV, CSV, JSON Lines and Parquet."""

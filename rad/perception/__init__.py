"""From a BEV map to the tokens that both networks attend to."""

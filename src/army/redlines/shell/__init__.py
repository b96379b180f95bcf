"""Works out which commands a piece of shell would run, without running any."""

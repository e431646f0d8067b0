"""roughtape crash-tests trading agents before they get money."""

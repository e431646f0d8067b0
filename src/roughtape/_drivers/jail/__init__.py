"""Running an untrusted agent under bubblewrap."""

"""Phase portraits and nullclines."""

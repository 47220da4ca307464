"""Reader of XPPAUT .ode files, which translates them into model sections."""

"""The results of the analyses: immutable records that can be printed, tabulated, exported and saved."""

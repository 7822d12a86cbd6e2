"""The methods that the poster compares with."""

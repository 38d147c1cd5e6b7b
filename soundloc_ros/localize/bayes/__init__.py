"""The default method: Asano's noise model looks at each zone, and Guo's classifier says how far to trust it."""

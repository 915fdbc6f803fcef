"""The settings of links and nodes, and the hardware that they describe."""

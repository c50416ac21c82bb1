"""The methods: each is a loss and a way to minimise it, for any feature map."""

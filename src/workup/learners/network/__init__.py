"""Feed-forward networks, trained by backpropagation on stacks."""

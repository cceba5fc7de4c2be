"""What the limits share that hold their values at labelled points, and are singular there."""

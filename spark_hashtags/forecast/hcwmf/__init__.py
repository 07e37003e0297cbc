"""hCWMF (Alvari, "Exploiting Consistency Theory for Modeling Twitter Hashtag Adoption").

For one hashtag, X is N users by M time bins. With P = U V', non-negative U (N x d) and V (M x d) minimise

    L = |W * (X - P)|^2 + g1 |U|^2 + g2 |V|^2 + mu |G * (1 - P)|^2

`reference` states this densely, `kernel` computes the same without any N x M array, and `trainer` drives it.
"""

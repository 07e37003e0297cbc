"""The first layer: from paths and containers to streams of bytes."""

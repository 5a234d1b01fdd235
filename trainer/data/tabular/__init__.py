"""Tables: infer a spec once, then apply it exactly."""

package dev.ballast.binding.node;

/** The node cannot do what was asked, though nothing is wrong with the request. */
public final class NodeFailure extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public NodeFailure(String message) {
        super(message, null, false, false);
    }
}

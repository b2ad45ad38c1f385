/** A client for delayq, on the JDK alone. */
module delayq {
    exports delayq;
}

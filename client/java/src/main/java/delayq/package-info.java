/** A client for delayq, the durable delay queue. Start at {@link delayq.DelayqClient}. */
package delayq;

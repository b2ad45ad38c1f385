package delayq;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;

/** The token that a client shows, and the certificates that it trusts. Immutable. */
public final class Credentials {
    /** No token, and the JVM's own authorities. */
    public static final Credentials NONE = new Credentials(null, null);

    // Either may be null.
    private final String token;
    private final SSLContext trust;

    private Credentials(String token, SSLContext trust) {
        this.token = token;
        this.trust = trust;
    }

    /** {@return those that DELAYQ_TOKEN and DELAYQ_CA_FILE give, where they are set} */
    public static Credentials fromEnvironment() {
        String token = System.getenv().getOrDefault("DELAYQ_TOKEN", "");
        String caFile = System.getenv().getOrDefault("DELAYQ_CA_FILE", "");
        Credentials found = token.isEmpty() ? NONE : NONE.withToken(token);
        return caFile.isEmpty() ? found : found.withCaFile(Path.of(caFile));
    }

    /**
     * {@return these, with a token that is shown on each connection}
     *
     * @param token one of the daemon's token file; space around it is ignored
     */
    public Credentials withToken(String token) {
        String word = token.strip();
        if (!word.matches("[\\w.~+/=-]+")) {
            throw new IllegalArgumentException(
                    "a token is one word of letters, digits and -._~+/=, without its rights");
        }
        return new Credentials(word, trust);
    }

    /**
     * {@return these, trusting a file's certificates in place of the JVM's authorities}
     *
     * @param caFile PEM certificates, which are read now
     */
    public Credentials withCaFile(Path caFile) {
        try (InputStream pem = Files.newInputStream(caFile)) {
            return new Credentials(token, trusting(pem));
        } catch (IOException | GeneralSecurityException failure) {
            throw new IllegalArgumentException(
                    "cannot read PEM certificates from " + caFile + " (" + failure + ")", failure);
        }
    }

    /** Null if there is none. */
    String token() {
        return token;
    }

    SSLSocketFactory tls() {
        return trust == null
                ? (SSLSocketFactory) SSLSocketFactory.getDefault()
                : trust.getSocketFactory();
    }

    private static SSLContext trusting(InputStream pem)
            throws IOException, GeneralSecurityException {
        KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null, null);
        for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(pem)) {
            store.setCertificateEntry("authority-" + store.size(), each);
        }
        if (store.size() == 0) {
            throw new IOException("it holds none");
        }
        TrustManagerFactory managers =
                TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        managers.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, managers.getTrustManagers(), null);
        return context;
    }
}

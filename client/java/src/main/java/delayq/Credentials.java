package delayq;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;

/** The token that a client shows, and the certificates that it trusts. Immutable. */
public final class Credentials {
    /** No token, and the JVM's own authorities. */
    public static final Credentials NONE = new Credentials(() -> null, null);

    // The first word of a token file that is outside its comments.
    private static final Pattern FIRST_WORD = Pattern.compile("\uFEFF?(?:[\\s,]|#.*)*+([^\\s,]*)");

    // The token, and the trust, may be null.
    private final Supplier<String> token;
    private final SSLContext trust;

    private Credentials(Supplier<String> token, SSLContext trust) {
        this.token = token;
        this.trust = trust;
    }

    /** {@return those that DELAYQ_TOKEN, DELAYQ_TOKEN_FILE and DELAYQ_CA_FILE give} */
    public static Credentials fromEnvironment() {
        String token = System.getenv().getOrDefault("DELAYQ_TOKEN", "");
        String caFile = System.getenv().getOrDefault("DELAYQ_CA_FILE", "");
        String tokenFile = System.getenv().getOrDefault("DELAYQ_TOKEN_FILE", "");
        Credentials found =
                !token.isEmpty()
                        ? NONE.withToken(token)
                        : !tokenFile.isEmpty() ? NONE.withTokenFile(Path.of(tokenFile)) : NONE;
        return caFile.isEmpty() ? found : found.withCaFile(Path.of(caFile));
    }

    /**
     * {@return these, with a token that is shown on each connection}
     *
     * @param token one of the daemon's token file; space around it is ignored
     */
    public Credentials withToken(String token) {
        String word = checked(token.strip(), "a token is");
        return new Credentials(() -> word, trust);
    }

    /**
     * {@return these, with the token that is the first word of a file}
     *
     * @param file read now and at each connection, so that the token can be rotated
     */
    public Credentials withTokenFile(Path file) {
        read(file);
        return new Credentials(() -> read(file), trust);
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
        return token.get();
    }

    SSLSocketFactory tls() {
        return trust == null
                ? (SSLSocketFactory) SSLSocketFactory.getDefault()
                : trust.getSocketFactory();
    }

    private static String checked(String word, String subject) {
        if (!word.matches("[\\w.~+/=-]+")) {
            throw new IllegalArgumentException(
                    subject + " one word of letters, digits and -._~+/=, without its rights");
        }
        return word;
    }

    private static String read(Path file) {
        try {
            Matcher found = FIRST_WORD.matcher(new String(Files.readAllBytes(file), UTF_8));
            return checked(found.lookingAt() ? found.group(1) : "", file + " must hold a token:");
        } catch (IOException failure) {
            throw new IllegalArgumentException("cannot read a token: " + failure, failure);
        }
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

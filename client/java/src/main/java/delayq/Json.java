package delayq;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the daemon's JSON into maps, lists, strings, longs, booleans and nulls. */
final class Json {
    private static final String ESCAPES = "\"\\/bfnrt";
    private static final String ESCAPED = "\"\\/\b\f\n\r\t";

    private final String text;
    private int at;

    private Json(String text) {
        this.text = text;
        at = text.indexOf('{');
    }

    /** The object that a reply ends with. */
    static Map<String, Object> parse(String reply) {
        return object(new Json(reply).value());
    }

    @SuppressWarnings("unchecked")
    static <T> Map<String, T> object(Object value) {
        return value == null ? Map.of() : (Map<String, T>) value;
    }

    static List<Map<String, Object>> objects(Object value) {
        return ((List<?>) value).stream().map(Json::<Object>object).toList();
    }

    private Object value() {
        if (takes('{')) {
            Map<String, Object> members = new LinkedHashMap<>();
            while (!takes('}')) {
                members.put((String) value(), value());
            }
            return Collections.unmodifiableMap(members);
        }
        if (takes('[')) {
            List<Object> items = new ArrayList<>();
            while (!takes(']')) {
                items.add(value());
            }
            return Collections.unmodifiableList(items);
        }
        if (takes('"')) {
            return string();
        }
        int start = at;
        while (",]} ".indexOf(text.charAt(at)) < 0) {
            at++;
        }
        String word = text.substring(start, at);
        return switch (word) {
            case "null" -> null;
            case "true", "false" -> Boolean.valueOf(word);
            default -> word.contains(".") ? (Object) Double.valueOf(word) : Long.valueOf(word);
        };
    }

    private boolean takes(char mark) {
        while (" ,:".indexOf(text.charAt(at)) >= 0) {
            at++;
        }
        boolean found = text.charAt(at) == mark;
        at += found ? 1 : 0;
        return found;
    }

    private String string() {
        StringBuilder string = new StringBuilder();
        for (char next = text.charAt(at++); next != '"'; next = text.charAt(at++)) {
            if (next != '\\') {
                string.append(next);
            } else if (text.charAt(at++) == 'u') {
                string.append((char) Integer.parseInt(text, at, at + 4, 16));
                at += 4;
            } else {
                string.append(ESCAPED.charAt(ESCAPES.indexOf(text.charAt(at - 1))));
            }
        }
        return string.toString();
    }
}

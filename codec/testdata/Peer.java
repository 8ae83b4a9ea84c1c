import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.HexFormat;
import java.util.Scanner;
import org.springframework.web.util.UriUtils;

// Reads lines of "operation:charset hex", and answers each with hex, or ! for an error.
public class Peer {
    static String run(String operation, String charset, String s) throws Exception {
        try {
            return switch (operation) {
                case "URLEncoder" -> URLEncoder.encode(s, charset);
                case "URLDecoder" -> URLDecoder.decode(s, charset);
                case "decode" -> UriUtils.decode(s, charset);
                default -> (String) UriUtils.class.getMethod(operation, String.class, String.class).invoke(null, s, charset);
            };
        } catch (IllegalArgumentException malformed) {
            return null;
        }
    }

    public static void main(String[] args) throws Exception {
        HexFormat hex = HexFormat.of();
        for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); ) {
            String[] fields = lines.nextLine().split("[: ]", -1);
            String result = run(fields[0], fields[1], new String(hex.parseHex(fields[2]), UTF_8));
            System.out.println(result == null ? "!" : hex.formatHex(result.getBytes(UTF_8)));
        }
    }
}

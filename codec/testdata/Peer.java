import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.HexFormat;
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
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        PrintWriter out = new PrintWriter(System.out);
        for (String line; (line = in.readLine()) != null; ) {
            String[] fields = line.replace(':', ' ').split(" ", -1);
            String result = run(fields[0], fields[1], new String(hex.parseHex(fields[2]), UTF_8));
            out.println(result == null ? "!" : hex.formatHex(result.getBytes(UTF_8)));
            if (!in.ready()) out.flush();
        }
    }
}

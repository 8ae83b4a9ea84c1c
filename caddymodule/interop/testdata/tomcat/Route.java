import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

public class Route extends HttpServlet {
    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        String query = request.getQueryString();
        response.setHeader("X-Target", request.getRequestURI() + (query == null ? "" : "?" + query));
        String name = getServletName();
        if (name.equals("users")) { // a servlet mapping can't have a wildcard in the middle
            name = String.valueOf(request.getPathInfo()).matches("/[^/]+/secrets") ? "secrets" : "other";
        }
        response.getWriter().print(name);
    }
}

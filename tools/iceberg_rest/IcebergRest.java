// Iceberg's own REST catalog adapter, over a JDBC catalog, on loopback only.
// Its arguments are the warehouse's directory and the database's JDBC URL. It prints its URL once it listens.

import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.http.UriCompliance;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;

public class IcebergRest {
  public static void main(String[] args) throws Exception {
    Path directory = Files.createDirectories(Path.of(args[0]).toAbsolutePath());
    Map<String, String> properties = new HashMap<>();
    properties.put("uri", args[1]);
    properties.put("warehouse", "file://" + directory);
    properties.put("clients", args[1].startsWith("jdbc:sqlite:") ? "1" : "16"); // SQLite takes one writer.
    properties.put("jdbc.schema-version", "V1");
    properties.put("jdbc.strict-mode", "true"); // Or a table can be created in a namespace that does not exist.
    JdbcCatalog catalog = new JdbcCatalog();
    catalog.setConf(new Configuration());
    catalog.initialize("default", properties);

    ServletContextHandler context = new ServletContextHandler();
    context.addServlet(new ServletHolder(new RESTCatalogServlet(new RESTCatalogAdapter(catalog))), "/*");
    context.getServletHandler().setDecodeAmbiguousURIs(true);
    Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
    ServerConnector connector = (ServerConnector) server.getConnectors()[0];
    // Names in paths hold %1F and %2F, which Jetty refuses by default.
    connector.getConnectionFactory(HttpConnectionFactory.class).getHttpConfiguration()
        .setUriCompliance(UriCompliance.LEGACY);
    server.setHandler(context);
    server.start();
    System.out.println("http://127.0.0.1:" + connector.getLocalPort());
    server.join();
  }
}

import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/**
 * Runs each argument as a statement on a Flink inside this JVM, on loopback only, and prints its rows. They are batch jobs,
 * unless a system property says otherwise: those that start with "execution." are Flink's options.
 */
public class FlinkSql {
  public static void main(String[] statements) {
    Configuration options = new Configuration();
    String addresses =
        "jobmanager.bind-host jobmanager.rpc.address taskmanager.bind-host taskmanager.host rest.bind-address rest.address";
    for (String key : addresses.split(" ")) options.setString(key, "127.0.0.1");
    options.setString("execution.runtime-mode", "batch");
    options.setString("parallelism.default", "1");
    options.setString("table.dml-sync", "true");
    for (String key : System.getProperties().stringPropertyNames()) {
      if (key.startsWith("execution.")) options.setString(key, System.getProperty(key));
    }
    TableEnvironment flink = TableEnvironment.create(options);
    int status = 0;
    try {
      for (String statement : statements) {
        System.out.println("> " + statement);
        flink.executeSql(statement).collect().forEachRemaining(System.out::println);
      }
    } catch (Throwable error) {
      error.printStackTrace();
      status = 1;
    }
    System.exit(status);
  }
}

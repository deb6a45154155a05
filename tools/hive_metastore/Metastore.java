import java.io.BufferedReader;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.logging.LogManager;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.api.ShowLocksRequest;
import org.apache.hadoop.hive.metastore.api.ShowLocksResponseElement;
import org.apache.hadoop.hive.metastore.api.SkewedInfo;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore.Iface;
import org.apache.hadoop.hive.metastore.api.UnlockRequest;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.hadoop.hive.metastore.txn.TxnUtils;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.thrift.TApplicationException;
import org.apache.thrift.TBase;
import org.apache.thrift.TSerializer;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.protocol.TSimpleJSONProtocol;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TSocket;
import org.apache.thrift.transport.TTransportException;

/** Hive's metastore on loopback, with its tables in memory. The package's __init__.py describes the requests. */
public final class Metastore {
  private static final ObjectMapper JSON = new ObjectMapper();

  private static final class Fault {
    public String method;
    public String action;
    public int skip;
    public int count;
  }

  private final HiveConf conf = new HiveConf();
  private final List<Fault> faults = new ArrayList<>();
  private final List<String> log = new ArrayList<>();
  private CountDownLatch released = new CountDownLatch(1);
  private int held;
  private IHMSHandler handler;
  private TSocket socket;
  private Iface client;

  public static void main(String[] arguments) throws Exception {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    LogManager.getLogManager().reset();
    Map.of(
        "javax.jdo.option.ConnectionURL", "jdbc:derby:memory:metastore;create=true",
        "datanucleus.schema.autoCreateAll", "true",
        "datanucleus.connectionPoolingType", "DBCP",
        "hive.metastore.schema.verification", "false",
        "hive.metastore.warehouse.dir", "file:" + arguments[0],
        "hive.hmshandler.retry.interval", "50ms",
        "hive.warehouse.subdir.inherit.perms", "false").forEach(System::setProperty);
    Thread.currentThread().setUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    // JSON has no spelling for this map, whose keys are lists.
    JSON.configOverride(SkewedInfo.class).setIsIgnoredType(true);
    Metastore metastore = new Metastore();
    replies.println(metastore.start());
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      Map<String, Object> reply = new HashMap<>();
      try {
        reply.put("result", metastore.answer(JSON.readTree(line)));
      } catch (Exception error) {
        metastore.socket.close();
        StringWriter trace = new StringWriter();
        error.printStackTrace(new PrintWriter(trace));
        reply.put("error", trace.toString());
      }
      replies.println(JSON.writeValueAsString(reply));
    }
    Runtime.getRuntime().halt(0);
  }

  /** The Java client has a port of its own, where no call is logged or meets a fault. */
  private int start() throws Exception {
    conf.set("fs.file.impl", Disk.class.getName());
    for (String scheme : List.of("s3", "s3a", "oss", "hdfs")) conf.set("fs." + scheme + ".impl", Nowhere.class.getName());
    TxnDbUtil.prepDb(conf);
    handler = RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("test", conf, false), false);
    socket = new TSocket("127.0.0.1", serve(handler));
    client = new ThriftHiveMetastore.Client(new TBinaryProtocol(socket));
    return serve((Iface) Proxy.newProxyInstance(
        getClass().getClassLoader(), new Class<?>[] {Iface.class}, (proxy, method, given) -> intercept(method, given)));
  }

  private static int serve(Iface service) throws Exception {
    TServerSocket socket = new TServerSocket(new InetSocketAddress("127.0.0.1", 0));
    TThreadPoolServer.Args settings = new TThreadPoolServer.Args(socket).minWorkerThreads(2);
    new Thread(new TThreadPoolServer(settings.processor(new ThriftHiveMetastore.Processor<>(service)))::serve).start();
    return socket.getServerSocket().getLocalPort();
  }

  private Object intercept(Method method, Object[] arguments) throws Throwable {
    String action = "";
    CountDownLatch release;
    synchronized (this) {
      log.add(method.getName());
      release = released;
      for (Fault fault : faults) {
        if (action.isEmpty() && fault.method.equals(method.getName()) && fault.skip-- <= 0 && fault.count-- > 0) {
          action = fault.action;
        }
      }
      if (action.equals("hold")) held++;
    }
    if (action.equals("hold")) release.await();
    if (action.equals("fail")) throw new TApplicationException(TApplicationException.INTERNAL_ERROR, "injected failure");
    if (action.equals("hang-up")) throw new TTransportException();
    try {
      Object result = method.invoke(handler, arguments);
      if (action.equals("lose-reply")) throw new TTransportException();
      return result;
    } catch (InvocationTargetException error) {
      throw error.getCause();
    }
  }

  private Object answer(JsonNode request) throws Exception {
    if (!socket.isOpen()) socket.open();
    switch (request.get("op").asText()) {
      case "call" -> {
        return call(request.get("method").asText(), request.get("arguments"));
      }
      case "empty" -> empty();
      case "expire" -> {
        HiveConf impatient = new HiveConf(conf);
        impatient.set("hive.txn.timeout", request.get("millis").asText() + "ms");
        TxnUtils.getTxnStore(impatient).performTimeOuts();
      }
      default -> {
        return control(request);
      }
    }
    return null;
  }

  private synchronized Object control(JsonNode request) throws Exception {
    switch (request.get("op").asText()) {
      case "fault" -> faults.add(JSON.treeToValue(request.get("rule"), Fault.class));
      case "heal" -> heal();
      case "held" -> {
        return held;
      }
      case "log" -> {
        List<String> calls = List.copyOf(log);
        log.clear();
        return calls;
      }
      default -> throw new IllegalArgumentException("No such request: " + request);
    }
    return null;
  }

  private synchronized void heal() {
    faults.clear();
    released.countDown();
    released = new CountDownLatch(1);
    held = 0;
  }

  private void empty() throws Exception {
    heal();
    for (ShowLocksResponseElement lock : client.show_locks(new ShowLocksRequest()).getLocks()) {
      client.unlock(new UnlockRequest(lock.getLockid()));
    }
    for (String database : client.get_all_databases()) {
      for (String table : client.get_all_tables(database)) client.drop_table(database, table, false);
      if (!database.equals("default")) client.drop_database(database, false, false);
    }
    synchronized (this) {
      log.clear();
    }
  }

  private Object call(String name, JsonNode given) throws Exception {
    Method method = Arrays.stream(Iface.class.getMethods()).filter(m -> m.getName().equals(name)).findAny().get();
    Object[] arguments = new Object[given.size()];
    for (int i = 0; i < arguments.length; i++) {
      arguments[i] = JSON.convertValue(given.get(i), JSON.constructType(method.getGenericParameterTypes()[i]));
    }
    return plain(method.invoke(client, arguments));
  }

  private static Object plain(Object value) throws Exception {
    if (value instanceof TBase<?, ?> struct) {
      return JSON.readTree(new TSerializer(new TSimpleJSONProtocol.Factory()).serialize(struct));
    }
    if (!(value instanceof List<?> list)) return value;
    List<Object> items = new ArrayList<>();
    for (Object item : list) items.add(plain(item));
    return items;
  }

  /** Without Hadoop's native library, the stock class starts a process to set each new directory's mode. */
  public static class Disk extends RawLocalFileSystem {
    @Override
    public void setPermission(Path path, FsPermission permission) {}
  }

  /** Stands for every bucket and cluster, and contacts none: it holds nothing, and agrees to make any directory. */
  public static final class Nowhere extends RawLocalFileSystem {
    private URI uri = URI.create("file:///");

    @Override
    public void initialize(URI name, Configuration configuration) throws IOException {
      super.initialize(name, configuration);
      uri = name.resolve("/");
    }

    @Override
    public URI getUri() {
      return uri == null ? URI.create("file:///") : uri;
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
      throw new FileNotFoundException(path.toString());
    }

    @Override
    public FileStatus[] listStatus(Path path) {
      return new FileStatus[0];
    }

    @Override
    public boolean exists(Path path) {
      return false;
    }

    @Override
    public boolean mkdirs(Path path) {
      return true;
    }

    @Override
    public boolean mkdirs(Path path, FsPermission permission) {
      return true;
    }

    @Override
    public boolean delete(Path path, boolean recursive) {
      return false;
    }

    @Override
    public boolean rename(Path from, Path to) {
      return false;
    }
  }
}

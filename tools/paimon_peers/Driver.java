import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import javax.sql.rowset.CachedRowSet;
import javax.sql.rowset.RowSetProvider;
import org.apache.paimon.append.AppendCompactTask;
import org.apache.paimon.catalog.Catalog;
import org.apache.paimon.catalog.CatalogContext;
import org.apache.paimon.catalog.CatalogFactory;
import org.apache.paimon.catalog.Identifier;
import org.apache.paimon.consumer.Consumer;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericMap;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalMap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.index.HashBucketAssigner;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.jdbc.JdbcCatalog;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.operation.BaseAppendFileStoreWrite;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.options.Options;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.paimon.shade.jackson2.com.fasterxml.jackson.databind.node.TextNode;
import org.apache.paimon.table.BucketMode;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Instant;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.RowPartitionKeyExtractor;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.table.source.StreamTableScan;
import org.apache.paimon.table.source.TableScan;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeJsonParser;
import org.apache.paimon.types.DecimalType;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.JsonSerdeUtil;
import org.sqlite.JDBC;
import org.sqlite.jdbc4.JDBC4Connection;
import org.sqlite.jdbc4.JDBC4DatabaseMetaData;

/** Java Paimon as a peer. The package's __init__.py describes the protocol. */
public final class Driver {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String USER = "java-peer";

  private final Map<JsonNode, Catalog> catalogs = new HashMap<>();
  private final IOManager spill = IOManager.create(System.getProperty("java.io.tmpdir"));
  private CompletableFuture<Void> release;
  private FutureTask<Void> holder;

  public static void main(String[] arguments) throws Exception {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    DriverManager.deregisterDriver(DriverManager.getDriver(JDBC.PREFIX));
    DriverManager.registerDriver(new SharedSqlite());
    Driver driver = new Driver();
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      Map<String, Object> reply = new HashMap<>();
      try {
        reply.put("result", driver.answer(JSON.readTree(line)));
      } catch (Exception | LinkageError error) {
        StringWriter trace = new StringWriter();
        error.printStackTrace(new PrintWriter(trace));
        reply.put("error", trace.toString());
      }
      replies.println(JSON.writeValueAsString(reply));
    }
    driver.spill.close();
    System.exit(0);
  }

  /**
   * Paimon never closes the result of looking for its lock table. On SQLite that keeps a read lock on the file, so no
   * other process can write to it. These connections hand out a copy of the result instead.
   */
  private static final class SharedSqlite extends JDBC {
    @Override
    public Connection connect(String url, Properties properties) throws SQLException {
      if (!acceptsURL(url)) return null;
      return new JDBC4Connection(url, url.substring(PREFIX.length()), properties) {
        @Override
        public DatabaseMetaData getMetaData() {
          return new JDBC4DatabaseMetaData(this) {
            @Override
            public ResultSet getTables(String catalog, String schema, String name, String[] types) throws SQLException {
              try (ResultSet tables = super.getTables(catalog, schema, name, types)) {
                CachedRowSet copy = RowSetProvider.newFactory().createCachedRowSet();
                copy.populate(tables);
                return copy;
              }
            }
          };
        }
      };
    }
  }

  private Object answer(JsonNode request) throws Exception {
    Catalog catalog = catalogs.computeIfAbsent(request.get("catalog"), Driver::open);
    Identifier name = Identifier.fromString(request.get("table").asText());
    switch (request.get("op").asText()) {
      case "create" -> create(catalog, name, request);
      case "alter" -> catalog.alterTable(name, schemaChange(request), false);
      case "drop" -> catalog.dropTable(name, false);
      case "partitions" -> {
        return catalog.listPartitions(name).stream()
            .map(each -> Map.of("spec", each.spec(), "rows", each.recordCount(), "done", each.done()))
            .toList();
      }
      case "add_partitions" -> {
        List<Map<String, String>> specs = new ArrayList<>();
        for (JsonNode spec : request.get("specs")) specs.add(textMap(spec));
        catalog.createPartitions(name, specs);
      }
      case "roll_back" -> {
        JsonNode to = request.get("to");
        catalog.rollbackTo(name, to.isTextual() ? Instant.tag(to.asText()) : Instant.snapshot(to.asLong()));
      }
      case "lock" -> lock((JdbcCatalog) catalog, name);
      case "unlock" -> {
        release.complete(null);
        holder.get();
      }
      case "stream" -> {
        return stream(catalog.getTable(name), request.get("from").asLong());
      }
      case "read" -> {
        return read(catalog.getTable(name).copy(textMap(request.path("options"))), request.path("where"));
      }
      default -> change((FileStoreTable) catalog.getTable(name), request);
    }
    return null;
  }

  private void change(FileStoreTable table, JsonNode request) throws Exception {
    String operation = request.get("op").asText();
    switch (operation) {
      case "write" -> write(table, request);
      case "compact" -> compact(table.copy(Map.of("write-only", "false")), request.get("full").asBoolean());
      case "tag" -> table.createTag(request.get("name").asText(), request.get("snapshot").asLong());
      case "branch" -> table.createBranch(request.get("name").asText(), request.get("tag").asText());
      case "consume" -> table.consumerManager()
          .resetConsumer(request.get("name").asText(), new Consumer(request.get("next_snapshot").asLong()));
      case "expire" -> table.newExpireSnapshots()
          .config(ExpireConfig.builder()
              .snapshotRetainMin(request.get("keep").asInt())
              .snapshotRetainMax(request.get("keep").asInt())
              .snapshotTimeRetain(Duration.ZERO)
              .build())
          .expire();
      default -> throw new IllegalArgumentException("No such operation: " + operation);
    }
  }

  private static Catalog open(JsonNode given) {
    Options options = Options.fromMap(textMap(given));
    // Other processes change the tables between requests.
    options.set("cache-enabled", "false");
    return CatalogFactory.createUnwrappedCatalog(CatalogContext.create(options), Driver.class.getClassLoader());
  }

  private static void create(Catalog catalog, Identifier name, JsonNode request) throws Exception {
    Schema.Builder schema = Schema.newBuilder();
    for (JsonNode field : request.get("fields")) {
      schema.column(field.get("name").asText(), DataTypeJsonParser.parseDataType(field.get("type")));
    }
    schema.primaryKey(texts(request.get("primary_key"))).partitionKeys(texts(request.get("partition_by")));
    catalog.createDatabase(name.getDatabaseName(), true);
    catalog.createTable(name, schema.options(textMap(request.get("options"))).build(), false);
  }

  private static SchemaChange schemaChange(JsonNode request) {
    String[] path = texts(request.get("path")).toArray(new String[0]);
    JsonNode to = request.get("to");
    return switch (request.get("change").asText()) {
      case "add" -> SchemaChange.addColumn(path, DataTypeJsonParser.parseDataType(to), null, null);
      case "retype" -> SchemaChange.updateColumnType(path, DataTypeJsonParser.parseDataType(to), true);
      case "rename" -> SchemaChange.renameColumn(path, to.asText());
      case "drop" -> SchemaChange.dropColumn(path);
      default -> throw new IllegalArgumentException("No such change: " + request.get("change"));
    };
  }

  /** Returns once another thread holds the table's lock, which it keeps until "unlock". */
  private void lock(JdbcCatalog catalog, Identifier name) throws Exception {
    CompletableFuture<Void> held = new CompletableFuture<>();
    CompletableFuture<Void> released = new CompletableFuture<>();
    FutureTask<Void> task = new FutureTask<>(() -> {
      try {
        return catalog.runWithLock(name, () -> {
          held.complete(null);
          return released.get();
        });
      } catch (Exception error) {
        held.completeExceptionally(error);
        throw error;
      }
    });
    new Thread(task).start();
    held.get();
    release = released;
    holder = task;
  }

  private void write(FileStoreTable table, JsonNode request) throws Exception {
    BatchWriteBuilder builder = table.newBatchWriteBuilder();
    if (request.hasNonNull("overwrite")) builder.withOverwrite(textMap(request.get("overwrite")));
    HashBucketAssigner assigner = table.bucketMode() != BucketMode.HASH_DYNAMIC ? null
        : new HashBucketAssigner(table.snapshotManager(), USER, table.store().newIndexFileHandler(), 1, 1, 0,
            table.coreOptions().dynamicBucketTargetRowNum(), -1);
    RowPartitionKeyExtractor keys = new RowPartitionKeyExtractor(table.schema());
    try (BatchTableWrite write = builder.newWrite(); BatchTableCommit commit = builder.newCommit()) {
      write.withIOManager(spill);
      for (int i = 0; i < request.get("rows").size(); i++) {
        GenericRow row = (GenericRow) decode(table.rowType(), request.get("rows").get(i));
        row.setRowKind(RowKind.fromShortString(request.path("kinds").path(i).asText("+I")));
        if (assigner == null) {
          write.write(row);
        } else {
          write.write(row, assigner.assign(keys.partition(row).copy(), keys.trimmedPrimaryKey(row).hashCode()));
        }
      }
      commit.commit(write.prepareCommit());
    }
  }

  private record Bucket(BinaryRow partition, int number) {}

  private void compact(FileStoreTable table, boolean full) throws Exception {
    Map<Bucket, List<DataFileMeta>> buckets = new LinkedHashMap<>();
    for (ManifestEntry entry : table.store().newScan().plan().files()) {
      Bucket bucket = new Bucket(entry.partition(), entry.bucket());
      buckets.computeIfAbsent(bucket, absent -> new ArrayList<>()).add(entry.file());
    }
    BatchWriteBuilder builder = table.newBatchWriteBuilder();
    List<CommitMessage> messages = new ArrayList<>();
    if (table.bucketMode() == BucketMode.BUCKET_UNAWARE) {
      BaseAppendFileStoreWrite write = (BaseAppendFileStoreWrite) table.store().newWrite(USER);
      for (Map.Entry<Bucket, List<DataFileMeta>> bucket : buckets.entrySet()) {
        if (bucket.getValue().size() < 2) continue;
        messages.add(new AppendCompactTask(bucket.getKey().partition(), bucket.getValue()).doCompact(table, write));
      }
      write.close();
    } else {
      try (BatchTableWrite write = builder.newWrite()) {
        write.withIOManager(spill);
        for (Bucket bucket : buckets.keySet()) write.compact(bucket.partition(), bucket.number(), full);
        messages.addAll(write.prepareCommit());
      }
    }
    try (BatchTableCommit commit = builder.newCommit()) {
      commit.commit(messages);
    }
  }

  private static Object read(Table table, JsonNode where) throws Exception {
    RowType type = table.rowType();
    ReadBuilder builder = table.newReadBuilder();
    if (where.isArray()) builder.withFilter(predicate(type, where));
    List<Object> rows = new ArrayList<>();
    try (RecordReader<InternalRow> reader = builder.newRead().executeFilter().createReader(builder.newScan().plan())) {
      reader.forEachRemaining(row -> rows.add(encode(type, row)));
    }
    return Map.of("fields", JSON.readTree(JsonSerdeUtil.toJson(type)).get("fields"), "rows", rows);
  }

  /** What a streaming reader gets from that snapshot on, as pairs of a row kind and a row. */
  private static Object stream(Table table, long from) throws Exception {
    ReadBuilder builder = table.newReadBuilder();
    StreamTableScan scan = builder.newStreamScan();
    scan.restore(from);
    List<Object> changes = new ArrayList<>();
    for (TableScan.Plan plan = scan.plan(); !plan.splits().isEmpty(); plan = scan.plan()) {
      try (RecordReader<InternalRow> reader = builder.newRead().createReader(plan)) {
        reader.forEachRemaining(row -> changes.add(List.of(row.getRowKind().shortString(), encode(table.rowType(), row))));
      }
    }
    return changes;
  }

  private static Predicate predicate(RowType type, JsonNode condition) {
    PredicateBuilder builder = new PredicateBuilder(type);
    int column = type.getFieldIndex(condition.get(0).asText());
    Object value = decode(type.getTypeAt(column), condition.get(2));
    return switch (condition.get(1).asText()) {
      case "=" -> builder.equal(column, value);
      case "<" -> builder.lessThan(column, value);
      case ">=" -> builder.greaterOrEqual(column, value);
      case "IS" -> builder.isNull(column);
      case "IS NOT" -> builder.isNotNull(column);
      default -> throw new IllegalArgumentException("No such comparison: " + condition.get(1));
    };
  }

  private static Object decode(DataType type, JsonNode value) {
    if (value == null || value.isNull()) return null;
    String text = value.asText();
    return switch (type.getTypeRoot()) {
      case BOOLEAN -> Boolean.valueOf(text);
      case TINYINT -> Byte.valueOf(text);
      case SMALLINT -> Short.valueOf(text);
      case INTEGER -> Integer.valueOf(text);
      case BIGINT -> Long.valueOf(text);
      case FLOAT -> Float.valueOf(text);
      case DOUBLE -> Double.valueOf(text);
      case DECIMAL -> Decimal.fromBigDecimal(
          new BigDecimal(text), ((DecimalType) type).getPrecision(), ((DecimalType) type).getScale());
      case CHAR, VARCHAR -> BinaryString.fromString(text);
      case BINARY, VARBINARY -> Base64.getDecoder().decode(text);
      case DATE -> (int) LocalDate.parse(text).toEpochDay();
      case TIME_WITHOUT_TIME_ZONE -> (int) (LocalTime.parse(text).toNanoOfDay() / 1_000_000);
      case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          Timestamp.fromLocalDateTime(LocalDateTime.parse(text.replace("Z", "")));
      case ARRAY -> {
        List<Object> elements = new ArrayList<>();
        value.forEach(element -> elements.add(decode(((ArrayType) type).getElementType(), element)));
        yield new GenericArray(elements.toArray());
      }
      case MAP -> {
        MapType map = (MapType) type;
        Map<Object, Object> entries = new LinkedHashMap<>();
        value.fieldNames().forEachRemaining(key ->
            entries.put(decode(map.getKeyType(), new TextNode(key)), decode(map.getValueType(), value.get(key))));
        yield new GenericMap(entries);
      }
      case ROW -> GenericRow.of(
          ((RowType) type).getFields().stream().map(field -> decode(field.type(), value.get(field.name()))).toArray());
      default -> throw new IllegalArgumentException("No spelling for " + type);
    };
  }

  private static Object encode(DataType type, Object value) {
    if (value == null) return null;
    return switch (type.getTypeRoot()) {
      case CHAR, VARCHAR -> value.toString();
      case DECIMAL -> ((Decimal) value).toBigDecimal().toPlainString();
      case BINARY, VARBINARY -> Base64.getEncoder().encodeToString((byte[]) value);
      case DATE -> LocalDate.ofEpochDay((Integer) value).toString();
      case TIME_WITHOUT_TIME_ZONE ->
          LocalTime.ofNanoOfDay((Integer) value * 1_000_000L).format(DateTimeFormatter.ISO_LOCAL_TIME);
      case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
          ((Timestamp) value).toLocalDateTime().format(DateTimeFormatter.ISO_LOCAL_DATE_TIME);
      case ARRAY -> encodeAll(((ArrayType) type).getElementType(), (InternalArray) value);
      case MAP -> {
        List<Object> keys = encodeAll(((MapType) type).getKeyType(), ((InternalMap) value).keyArray());
        List<Object> values = encodeAll(((MapType) type).getValueType(), ((InternalMap) value).valueArray());
        Map<String, Object> entries = new LinkedHashMap<>();
        for (int i = 0; i < keys.size(); i++) entries.put(keys.get(i).toString(), values.get(i));
        yield entries;
      }
      case ROW -> {
        Map<String, Object> fields = new LinkedHashMap<>();
        for (DataField field : ((RowType) type).getFields()) {
          Object part = InternalRow.createFieldGetter(field.type(), fields.size()).getFieldOrNull((InternalRow) value);
          fields.put(field.name(), encode(field.type(), part));
        }
        yield fields;
      }
      default -> value;
    };
  }

  private static List<Object> encodeAll(DataType type, InternalArray array) {
    InternalArray.ElementGetter getter = InternalArray.createElementGetter(type);
    List<Object> elements = new ArrayList<>();
    for (int i = 0; i < array.size(); i++) elements.add(encode(type, getter.getElementOrNull(array, i)));
    return elements;
  }

  private static List<String> texts(JsonNode array) {
    List<String> texts = new ArrayList<>();
    array.forEach(text -> texts.add(text.asText()));
    return texts;
  }

  private static Map<String, String> textMap(JsonNode object) {
    Map<String, String> texts = new HashMap<>();
    object.fieldNames().forEachRemaining(key -> texts.put(key, object.get(key).asText()));
    return texts;
  }
}

// The module `lochan._native`, which python/lochan/_native.pyi describes.
#include <arrow/api.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "base/errors.h"
#include "base/text.h"
#include "options/profiles.h"
#include "python/rows.h"
#include "sql/api/frame_write.h"
#include "sql/api/recover.h"
#include "sql/api/table_scan.h"
#include "sql/parser/parse_clauses.h"
#include "sql/statements/analyze.h"
#include "sql/statements/execute.h"
#include "sql/statements/procedures.h"
#include "table/job/wait.h"
#include "table/partition_spec.h"

namespace lochan::python {
namespace {

using Name = std::pair<std::string, std::string>;
using Terms = std::vector<std::pair<std::string, std::optional<std::string>>>;
using Partitions = std::vector<std::variant<std::string, Terms>>;
using Millis = std::optional<std::int64_t>;

// How much of a query's result sql() computes before it returns, so that most errors are raised at once.
constexpr std::int64_t kBytesAhead = std::int64_t{32} << 20;

struct Schema {
  std::shared_ptr<arrow::Schema> schema;
};

struct Batch {
  std::shared_ptr<arrow::RecordBatch> batch;
};

// Python owns only this handle, and not the rows, so that any thread can release the rows without the GIL.
struct RowsHandle {
  std::shared_ptr<Rows> rows;
  bool has_more_to_compute = false;  ///< As of when sql() returned.
};

struct Cursor {
  std::shared_ptr<Rows> rows;
  std::size_t position = 0;
};

TableReference ToReference(const Name& name) { return {name.first, name.second}; }
std::string ToString(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::bytes ToBytes(const std::string& bytes) { return nb::bytes(bytes.data(), bytes.size()); }

PartitionSpec ToSpec(const Terms& terms) {
  PartitionSpec spec;
  for (const auto& [key, value] : terms) spec.push_back({key, true, value});
  return spec;
}

std::optional<std::chrono::milliseconds> ToDuration(Millis millis) {
  return millis.transform([](std::int64_t count) { return std::chrono::milliseconds(count); });
}

std::vector<Partition> Bind(const WritableTable& table, const Partitions& partitions) {
  if (partitions.empty()) return ParsePartitions(table, {});
  std::vector<Partition> bound;
  for (const auto& one : partitions) {
    const auto* text = std::get_if<std::string>(&one);
    bound.push_back(text != nullptr ? ParsePartitions(table, {*text})[0]
                                    : BoundSpec(table, ToSpec(std::get<Terms>(one))).Whole(table));
  }
  return bound;
}

// Each may have only the leading keys. None at all stands for the whole table.
std::vector<Partition> BindLeadingKeys(const WritableTable& table, const Partitions& partitions) {
  if (partitions.empty()) return ParseLeadingKeys(table, {});
  std::vector<Partition> bound;
  for (const auto& one : partitions) {
    const auto* text = std::get_if<std::string>(&one);
    bound.push_back(text != nullptr ? ParseLeadingKeys(table, {*text})[0]
                                    : BoundSpec(table, ToSpec(std::get<Terms>(one))).Prefix(table));
  }
  return bound;
}

// Leading keys stand for the partitions that exist under them.
std::vector<Partition> BindAllUnder(const WritableTable& table, const Partitions& partitions) {
  std::vector<Partition> all;
  for (const Partition& leading : BindLeadingKeys(table, partitions)) {
    // Giving no key must not select everything. Bind() refuses that, unless the table has no partitions.
    if (leading.empty()) return Bind(table, partitions);
    const std::vector<Partition> under = PartitionsUnder(table, leading);
    if (under.empty()) {
      Fail(ErrorCode::kNotFound, "{} has no partition under {}. Table.partitions() lists them.", table.name(),
           table.names().Display(leading));
    }
    all.insert(all.end(), under.begin(), under.end());
  }
  return all;
}

nb::dict ToDict(const WriteSummary& write) {
  std::map<std::string, double> seconds;
  for (const WriteSummary::Phase& phase : write.phases) seconds[phase.name] += phase.seconds;
  nb::dict dict;
  dict["table"] = write.table;
  dict["landed_before"] = write.landed_before;
  dict["rows"] = write.rows;
  dict["files"] = write.files;
  dict["bytes"] = write.bytes;
  dict["deleted_files"] = write.deleted_files;
  dict["deleted_rows"] = write.deleted_rows;
  dict["inserted_rows"] = write.inserted_rows;
  dict["updated_rows"] = write.updated_rows;
  dict["partitions"] = write.partitions;
  dict["marked_partitions"] = write.marked_partitions;
  dict["version"] = write.version;
  dict["snapshot_id"] = write.snapshot_id;
  dict["attempts"] = write.attempts;
  dict["seconds"] = seconds;
  return dict;
}

// Warns that a write was published despite an interrupt, since the caller gets an exception instead of the
// summary.
WriteSummary WarnIfInterrupted(const Call& call, WriteSummary write) {
  if (call.interrupted())
    Warnings().OnWarning(Format("The interrupt came too late: the write to {} is published.", write.table));
  return write;
}

class Connection {
 public:
  Connection(std::string warehouse, std::string catalog, std::map<std::string, std::string> options)
      : sessions_(Call().Run(
            [&] { return std::make_shared<Sessions>(LakeOptions{warehouse, catalog, options}); })) {}

  void Close() const {
    Call().Wait([&] { sessions_->Close(); });
  }

  /// Each has a name, a Variable::Kind, a text and a type.
  using Parameters = std::vector<std::tuple<std::string, int, std::string, std::string>>;

  nb::tuple Sql(const std::string& statement, const std::string& commit_id, const nb::dict& frames,
                const Parameters& parameters) const {
    Call call;
    Variables variables;
    for (const auto& [name, kind, text, type] : parameters)
      variables[name] = {text, static_cast<Variable::Kind>(kind), type};
    Session::Inputs inputs;
    for (const auto& [key, frame] : frames) {
      const std::string name = Lower(nb::cast<std::string>(key));
      inputs[name] = MakeFrameTable(name, ImportFrame(frame, call), !commit_id.empty());
    }
    Result result;
    RowsHandle handle = call.Run([&] {
      const SessionLock locked(&call, sessions_->Main());
      Rows::DetachFromSession(locked);
      locked.session().commit_ids().UseKey(commit_id);
      const FramesInUse in_use(locked, inputs);
      result = RunOne(locked.session(), statement, variables);
      sessions_->RecordSettings(locked.session());
      if (result.write) WarnIfInterrupted(call, *result.write);
      const std::shared_ptr<Rows> rows = Rows::Of(locked, std::move(result.rows));
      const bool is_complete = rows->ComputeAhead(locked, inputs.empty() ? kBytesAhead : INT64_MAX);
      return RowsHandle{rows, !is_complete};
    });
    return nb::make_tuple(std::move(handle), result.write ? nb::object(ToDict(*result.write)) : nb::none(),
                          result.note);
  }

  auto Describe(const std::string& name) const {
    return With([&](Session& session) {
      TableReference reference = ParseTableName(name);
      if (reference.database.empty()) reference.database = session.current_database();
      const TableDefinition table = session.OpenForQuery({reference})->definition();
      const std::string kind = std::string(table.kind().traits().name);
      return std::tuple(Name(reference.database, reference.table), kind, table.location,
                        table.schema.partition_keys, table.schema.primary_keys,
                        Schema{ToArrowSchema(table.schema.fields)});
    });
  }

  Schema ScanSchema(const ScanRequest& request) const {
    return With([&](Session& session) { return Schema{SchemaOf(session, request)}; });
  }

  RowsHandle Scan(const ScanRequest& request) const {
    return Stream([&](Session& session) { return lochan::Scan(session, request); });
  }

  nb::list Plan(const ScanRequest& request, std::int64_t size) const {
    nb::list tasks;
    for (const ScanTask& task : With([&](Session& session) { return SplitScan(session, request, size); })) {
      nb::list files;
      for (const std::string& path : task.files)
        files.append(nb::steal(PyUnicode_DecodeUTF8(path.data(), std::ssize(path), "surrogateescape")));
      tasks.append(nb::make_tuple(files, task.size, ToBytes(task.packed)));
    }
    return tasks;
  }

  RowsHandle Read(const nb::bytes& task) const {
    return Stream([packed = ToString(task)](Session& session) { return ReadTask(session, packed); });
  }

  nb::dict Write(const Name& table, const WriteRequest& request, nb::handle object) const {
    Call call;
    const Frame frame = ImportFrame(object, call);
    return ToDict(With(call, [&](Session& session) {
      return WarnIfInterrupted(call, WriteFrame(session, ToReference(table), request, frame));
    }));
  }

  nb::dict WriteScan(const Name& table, const WriteRequest& request, const ScanRequest& scan) const {
    Call call;
    return ToDict(With(call, [&](Session& session) {
      return WarnIfInterrupted(call, lochan::WriteScan(session, ToReference(table), request, scan));
    }));
  }

  nb::tuple Begin(const Name& table, const WriteRequest& request, nb::handle schema) const {
    const std::optional<Frame> sample = schema.is_none() ? std::nullopt : std::optional(ImportSchema(schema));
    const BegunWrite begun = With([&](Session& session) {
      return BeginWrite(session, ToReference(table), request, sample ? &*sample : nullptr);
    });
    return nb::make_tuple(begun.id, ToBytes(begun.packed));
  }

  nb::tuple Stage(const nb::bytes& write, std::int32_t task, nb::handle object) const {
    Call call;
    const Frame frame = ImportFrame(object, call);
    const StagedPart part = With(call, [&, packed = ToString(write)](Session& session) {
      return StageFrame(session, packed, task, frame);
    });
    return nb::make_tuple(part.rows, ToBytes(part.packed));
  }

  nb::dict Commit(const nb::bytes& write, const std::vector<nb::bytes>& staged, bool must_cover) const {
    std::vector<std::string> parts;
    std::ranges::transform(staged, std::back_inserter(parts), ToString);
    Call call;
    return ToDict(With(call, [&, packed = ToString(write)](Session& session) {
      return WarnIfInterrupted(call, CommitWrite(session, packed, parts, must_cover));
    }));
  }

  void Abort(const nb::bytes& write) const {
    With([packed = ToString(write)](Session& session) { AbortWrite(session, packed); });
  }

  void Analyze(const Name& table, const Terms& partition, bool noscan, nb::handle count) const {
    const statement::Analyze analyze{ToReference(table), ToSpec(partition), noscan};
    Call call;
    const auto spread = [&](const std::vector<std::string>& batches) {
      RowCounts counts;
      call.InPython([&] {
        nb::list given;
        for (const std::string& batch : batches) given.append(ToBytes(batch));
        counts = nb::cast<RowCounts>(count(given));
      });
      return counts;
    };
    With(call, [&, here = count.is_none()](Session& session) {
      if (here) {
        Execute(session, analyze);
      } else {
        AnalyzeElsewhere(session, analyze, spread);
      }
    });
  }

  RowCounts CountRows(const nb::bytes& files) const {
    return With([packed = ToString(files)](Session& session) { return CountRowsOf(session, packed); });
  }

  std::int64_t MarkDone(const Name& name, const Partitions& partitions) const {
    return With([&](Session& session) {
      const std::shared_ptr<const WritableTable> table = session.OpenWritable(ToReference(name));
      return MarkDoneByHand(*table, BindAllUnder(*table, partitions), false);
    });
  }

  void Wait(const Name& name, const Partitions& partitions, Millis timeout, Millis newer_than,
            std::optional<std::int64_t> count) const {
    With([&](Session& session) {
      const auto open = [&] {
        const std::shared_ptr<const WritableTable> table = session.OpenWritable(ToReference(name));
        return Awaited{table, count ? BindLeadingKeys(*table, partitions) : Bind(*table, partitions)};
      };
      WaitForMarkers(session.context(), open, {ToDuration(timeout), newer_than, count});
    });
  }

  auto Recover(const std::string& table, Millis older_than, bool abandon) const {
    std::vector<std::tuple<std::string, std::string, std::string>> steps;
    With([&](Session& session) {
      lochan::Recover(session, table, {abandon, ToDuration(older_than)}, [&](const RecoveryStep& step) {
        steps.emplace_back(step.table, step.action, step.detail);
      });
    });
    return steps;
  }

 private:
  // The frames can be read only during the call, so a query over them is computed at once.
  class FramesInUse {
   public:
    FramesInUse(const SessionLock& locked, const Session::Inputs& inputs) : locked_(locked) {
      locked.session().SetInputs(inputs);
    }
    FramesInUse(const FramesInUse&) = delete;
    FramesInUse& operator=(const FramesInUse&) = delete;
    ~FramesInUse() {
      if (!locked_.session().inputs().empty()) Rows::DetachFromSession(locked_);
      locked_.session().SetInputs({});
    }

   private:
    const SessionLock& locked_;
  };

  template <typename Work>
  std::invoke_result_t<Work, Session&> With(Call& call, const Work& work) const {
    const auto with_session = [&] { return work(SessionLock(&call, sessions_->Spare()).session()); };
    if constexpr (std::is_void_v<decltype(with_session())>) {
      call.Wait(with_session);
    } else {
      return call.Run(with_session);
    }
  }

  template <typename Work>
  std::invoke_result_t<Work, Session&> With(const Work& work) const {
    Call call;
    return With(call, work);
  }

  RowsHandle Stream(const std::function<Result(Session&)>& start) const {
    Call call;
    return {call.Run([&] {
      const SessionLock locked(&call, sessions_->Spare());
      return Rows::Of(locked, start(locked.session()).rows);
    })};
  }

  std::shared_ptr<Sessions> sessions_;
};

nb::dict WriteToDataset(nb::handle object, const std::string& location, const std::vector<std::string>& keys,
                        const std::string& format, const std::map<std::string, std::string>& options,
                        const WriteRequest& request) {
  Dataset dataset{location, keys, Lower(format)};
  LakeOptions lake;
  for (const auto& [key, value] : options) {
    if (FindOption(key).scope <= OptionScope::kTable) {
      dataset.properties.emplace_back(key, value);
    } else {
      lake.options.emplace(key, value);
    }
  }
  Call call;
  const Frame frame = ImportFrame(object, call);
  return ToDict(call.Run([&] {
    return WarnIfInterrupted(
        call, WriteDataset(SessionLock(&call, std::make_shared<SessionSlot>(lake)).session(), dataset,
                           request, frame));
  }));
}

// Arrow's default allocator keeps freed memory for each thread, which with 64 threads triples the memory of a
// write. Arrow reads the variable once, so it can be unset again.
void ChooseAllocator() {
  constexpr const char* kVariable = "ARROW_DEFAULT_MEMORY_POOL";
  if (std::getenv(kVariable) != nullptr) return;
  setenv(kVariable, "system", 0);
  arrow::default_memory_pool();
  unsetenv(kVariable);
}

nb::object Peek(const RowsHandle& handle, std::int64_t rows) {
  Call call;
  const std::optional<Rows::Preview> preview = call.Run([&] { return handle.rows->Peek(&call, rows); });
  if (!preview) return nb::none();
  nb::list batches;
  for (const std::shared_ptr<arrow::RecordBatch>& batch : preview->batches) batches.append(Batch{batch});
  return nb::make_tuple(batches, preview->total_rows);
}

void AddRows(nb::module_& module) {
  const auto requested = nb::arg("requested_schema") = nb::none();
  nb::class_<Schema>(module, "Schema")
      .def("names", [](const Schema& self) { return self.schema->field_names(); })
      .def("__arrow_c_schema__", [](const Schema& self) { return ExportSchema(*self.schema); });
  nb::class_<StreamHandle>(module, "StreamState").def(nb::init<>());
  nb::class_<Batch>(module, "Batch")
      .def(
          "__arrow_c_array__", [](const Batch& self, nb::handle) { return ExportBatch(*self.batch); },
          requested);
  nb::class_<Cursor>(module, "Cursor").def("next", [](Cursor& self) -> std::optional<Batch> {
    Call call;
    std::shared_ptr<arrow::RecordBatch> batch =
        call.Run([&] { return self.rows->Next(&call, self.position++); });
    return batch ? std::optional(Batch{std::move(batch)}) : std::nullopt;
  });
  nb::class_<RowsHandle>(module, "Rows")
      .def("names", [](const RowsHandle& self) { return self.rows->schema()->field_names(); })
      .def("keep",
           [](const RowsHandle& self) {
             Call call;
             call.Wait([&] { self.rows->Keep(&call); });
           })
      .def_ro("has_more_to_compute", &RowsHandle::has_more_to_compute)
      .def("finish",
           [](const RowsHandle& self) {
             Call call;
             call.Wait([&] { self.rows->Finish(&call); });
           })
      .def("discard", [](const RowsHandle& self) { self.rows->Discard(); })
      .def("peek", Peek)
      .def("cursor", [](const RowsHandle& self) { return Cursor{self.rows}; })
      .def("__arrow_c_schema__", [](const RowsHandle& self) { return ExportSchema(*self.rows->schema()); })
      .def(
          "__arrow_c_stream__", [](const RowsHandle& self, nb::handle) { return ExportStream(self.rows); },
          requested);
}

void AddRequests(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<ScanRequest>(module, "ScanRequest")
      .def(
          "__init__",
          [](ScanRequest* self, const Name& table, std::optional<std::vector<std::string>> columns,
             const std::string& where, std::optional<std::string> version, Millis as_of) {
            if (version && as_of)
              Fail(ErrorCode::kInvalidArgument, "A scan takes a version or as_of. Leave one out.");
            TableSource source{ToReference(table)};
            if (version || as_of) source.version = {.as_of_millis = as_of, .name = std::move(version)};
            std::construct_at(self, std::move(source), std::move(columns), std::string(Trim(where)));
          },
          any, any, any, any, any);
  nb::class_<WriteRequest>(module, "WriteRequest")
      .def(
          "__init__",
          [](WriteRequest* self, bool overwrite, const Terms& partition, std::optional<bool> dynamic,
             std::string commit_id) {
            std::construct_at(self, overwrite, ToSpec(partition), dynamic, std::move(commit_id));
          },
          any, any, any, any);
}

void AddConnection(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<Connection>(module, "Connection")
      .def(nb::init<std::string, std::string, std::map<std::string, std::string>>())
      .def("close", &Connection::Close)
      .def("sql", &Connection::Sql)
      .def("describe", &Connection::Describe)
      .def("scan_schema", &Connection::ScanSchema)
      .def("scan", &Connection::Scan)
      .def("plan", &Connection::Plan)
      .def("read", &Connection::Read)
      .def("write", &Connection::Write, nb::arg(), nb::arg(), any)
      .def("write_scan", &Connection::WriteScan)
      .def("begin", &Connection::Begin, nb::arg(), nb::arg(), any)
      .def("stage", &Connection::Stage, nb::arg(), nb::arg(), any)
      .def("commit", &Connection::Commit)
      .def("abort", &Connection::Abort)
      .def("analyze", &Connection::Analyze, any, any, any, any)
      .def("count_rows", &Connection::CountRows)
      .def("mark_done", &Connection::MarkDone)
      .def("wait", &Connection::Wait, any, any, any, any, any)
      .def("recover", &Connection::Recover, any, any, any);
  module.def("is_secret", [](const std::string& key) {
    const OptionInfo* option = LookUpOption(key);
    return option != nullptr && option->type == OptionType::kSecret;
  });
  module.def("read_profile", [](const std::string& name) {
    const Profile profile = ReadProfile(name);
    return std::tuple(profile.warehouse, profile.catalog, profile.options);
  });
  module.def("write_dataset", WriteToDataset, any, any, any, any, any, nb::arg());
}

void Define(nb::module_& module) {
  ChooseAllocator();
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const nb::object exception = ToException(error);
      PyErr_SetObject(exception.type().ptr(), exception.ptr());
    }
  });
  module.attr("__version__") = LOCHAN_VERSION;
  AddRows(module);
  AddRequests(module);
  AddConnection(module);
}

}  // namespace
}  // namespace lochan::python

NB_MODULE(_native, module) { lochan::python::Define(module); }

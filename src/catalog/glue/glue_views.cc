#include "catalog/glue/glue_views.h"

#include "base/text.h"
#include "catalog/glue/entries.h"
#include "catalog/hive/view_entry.h"

namespace lochan::glue {
namespace {

class GlueViews final : public ViewStore {
 public:
  explicit GlueViews(GlueStore& store) : store_(store) {}

  std::vector<std::string> List(const std::string& database) override {
    std::vector<std::string> names;
    store_.ForEachTable(database, [&](const json& entry) {
      if (rest::TextIn(entry, "TableType") == hive::kViewType) names.push_back(entry.at("Name"));
    });
    return names;
  }

  std::optional<View> Find(const TableName& name) override {
    return store_.FindTable(name).and_then(hive::ViewOf);
  }

  bool Create(const View& view) override {
    return store_.api().SendUnless(kAlreadyExists, CallToStore("create", "CreateTable", view)).has_value();
  }

  void Replace(const View& view) override {
    const std::optional<hive::Thrift> old = store_.FindTable(view.name);
    hive::RequireOwnView(view.name, old);
    Call call = CallToStore("replace", "UpdateTable", view);
    call.request["VersionId"] = rest::TextIn(OriginalOf(old.value_or(hive::Thrift())), "VersionId");
    store_.api().Send(call);
  }

  void Drop(const TableName& name) override {
    if (!Find(name)) return;
    store_.api().SendUnless(kNotFound, {"drop " + name.ToString(),
                                        "DeleteTable",
                                        {{"DatabaseName", Lower(name.database)}, {"Name", Lower(name.table)}},
                                        rest::Call::Repeat::kUnsafe});
  }

 private:
  static Call CallToStore(const std::string& verb, std::string_view action, const View& view) {
    return {
        verb + " " + view.name.ToString(),
        action,
        {{"DatabaseName", Lower(view.name.database)}, {"TableInput", TableToGlue(hive::EntryOfView(view))}},
        rest::Call::Repeat::kUnsafe};
  }

  GlueStore& store_;
};

}  // namespace

std::unique_ptr<ViewStore> MakeGlueViews(GlueStore& store) { return std::make_unique<GlueViews>(store); }

}  // namespace lochan::glue

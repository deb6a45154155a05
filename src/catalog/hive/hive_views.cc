#include "catalog/hive/hive_views.h"

#include "base/text.h"
#include "catalog/hive/fields.h"
#include "catalog/hive/view_entry.h"

namespace lochan::hive {
namespace {

class HiveViews final : public ViewStore {
 public:
  explicit HiveViews(Metastore& metastore) : metastore_(metastore) {}

  std::vector<std::string> List(const std::string& database) override {
    return metastore_
        .Send({"list the views of " + database,
               "get_tables_by_type",
               {Thrift::Text(Lower(database)), Thrift::Text("*"), Thrift::Text(kViewType)}})
        .texts();
  }

  std::optional<View> Find(const TableName& name) override {
    return metastore_.FindTable(name).and_then(ViewOf);
  }

  bool Create(const View& view) override {
    constexpr int kNameIsTaken = 1;
    return metastore_
        .SendUnless(kNameIsTaken, {"create " + view.name.ToString(),
                                   "create_table_with_environment_context",
                                   {EntryOfView(view), WithoutMeasuring()},
                                   Call::Repeat::kUnsafe})
        .has_value();
  }

  void Replace(const View& view) override {
    RequireOwnView(view.name, metastore_.FindTable(view.name));
    metastore_.AlterTable(view.name, EntryOfView(view), TextMap::value_type(kOwnView, "1"));
  }

  void Drop(const TableName& name) override {
    constexpr int kIsGone = 1;
    if (!Find(name)) return;
    const Thrift delete_data = Thrift::Bool(false);
    metastore_.SendUnless(kIsGone,
                          {"drop " + name.ToString(),
                           "drop_table",
                           {Thrift::Text(Lower(name.database)), Thrift::Text(Lower(name.table)), delete_data},
                           Call::Repeat::kUnsafe});
  }

 private:
  Metastore& metastore_;
};

}  // namespace

std::unique_ptr<ViewStore> MakeHiveViews(Metastore& metastore) {
  return std::make_unique<HiveViews>(metastore);
}

}  // namespace lochan::hive

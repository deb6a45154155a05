#pragma once

#include "catalog/view.h"
#include "storage/storage.h"

/// Views as files in `<warehouse>/_lochan/views`. A file holds what Paimon's REST protocol says of a view,
/// without its name, so `lochan serve` keeps its clients' views there too.
namespace lochan {

std::string ViewPath(const std::string& warehouse, const TableName& name);

class ViewFiles : public ViewStore {
 public:
  ViewFiles(std::string warehouse, std::shared_ptr<Storage> storage)
      : warehouse_(std::move(warehouse)), storage_(std::move(storage)) {}

  std::vector<std::string> List(const std::string& database) override;
  std::optional<View> Find(const TableName& name) override;
  bool Create(const View& view) override;
  void Replace(const View& view) override;
  void Drop(const TableName& name) override;

 private:
  const std::string warehouse_;
  const std::shared_ptr<Storage> storage_;
};

}  // namespace lochan

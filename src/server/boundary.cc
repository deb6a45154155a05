#include "server/boundary.h"

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "server/failure.h"
#include "session/table_location.h"
#include "storage/forwarding_storage.h"

namespace lochan::server {
namespace {

bool HasPart(std::string_view path, std::string_view part) {
  return std::ranges::contains(Split(path, '/'), part);
}

bool IsAbsolute(std::string_view path) {
  return path.starts_with('/') || path.starts_with("file:/") || path.contains("://");
}

bool MayNamePaths(std::string_view key) {
  return !key.starts_with("fields.") &&
         std::ranges::any_of(std::array{"path", "location", "dir", "prefix"},
                             [&](const char* word) { return key.contains(word); });
}

// Has `check` look at each path first.
class CheckedStorage final : public ForwardingStorage {
 public:
  CheckedStorage(std::shared_ptr<Storage> storage, std::function<void(const std::string&)> check)
      : storage_(std::move(storage)), check_(std::move(check)) {}

  // No batch deletes, since their paths would bypass the check in For().
  BatchDeleter* batch_deleter(const std::string& /*path*/) override { return nullptr; }

 private:
  Storage& For(const std::string& path) override {
    check_(path);
    return *storage_;
  }

  const std::shared_ptr<Storage> storage_;
  const std::function<void(const std::string&)> check_;
};

[[noreturn]] void FailOutside(const std::string& given) {
  throw Failure(
      403,
      Format("The location {} is outside the warehouse. Start the server with --allow-prefix to allow it.",
             Excerpt(given)));
}

}  // namespace

Boundary::Boundary(const std::string& warehouse, const std::vector<std::string>& allowed_prefixes)
    : roots_{warehouse} {
  for (const std::string& prefix : allowed_prefixes) roots_.push_back(NormalizeLocation(prefix));
}

const std::string* Boundary::RootOf(std::string_view path) const {
  const auto root = std::ranges::find_if(roots_, [&](const std::string& one) { return IsWithin(path, one); });
  return root != roots_.end() ? &*root : nullptr;
}

std::string Boundary::Allowed(const std::string& given) const {
  if (!IsAbsolute(given))
    Fail(ErrorCode::kInvalidArgument, "The location {} is relative. Give a whole path.", Excerpt(given));
  std::string location = NormalizeLocation(given);
  const std::string* root = RootOf(location);
  if (root == nullptr) FailOutside(given);
  if (HasPart(std::string_view(location).substr(root->size()), "_lochan")) {
    Fail(ErrorCode::kInvalidArgument,
         "The location {} belongs to the catalog. Give a directory that holds only this table's files.",
         location);
  }
  return location;
}

std::string Boundary::Checked(const AttachedCatalog& home, const std::string& given) const {
  if (IsAbsolute(given)) CheckedLocation(home, given);
  return Allowed(given);
}

std::shared_ptr<Storage> Boundary::Guarding(std::shared_ptr<Storage> storage) const {
  return std::make_shared<CheckedStorage>(std::move(storage), [this](const std::string& path) {
    if (!IsAbsolute(path) || RootOf(NormalizeLocation(path)) == nullptr)
      Fail(ErrorCode::kPermissionDenied, "The server does not follow {}, which is outside the warehouse.",
           Excerpt(path));
  });
}

void Boundary::CheckOption(const AttachedCatalog& home, const std::string& key,
                           const std::string& value) const {
  if (key == "path")
    Fail(ErrorCode::kInvalidArgument, "A table's 'path' cannot change. Create another table.");
  if (!MayNamePaths(key)) return;
  for (const std::string_view item : Split(value, ',')) {
    const std::string path(Trim(item));
    if (IsAbsolute(path)) {
      CheckNoTableOverlaps(home, Checked(home, path));
    } else if (HasPart(path, "..") || HasPart(path, "_lochan")) {
      Fail(ErrorCode::kInvalidArgument,
           "Option {} leads out of the table's data. Leave out '..' and '_lochan'.", Excerpt(key));
    }
  }
}

std::shared_ptr<Storage> Confined(std::shared_ptr<Storage> storage, std::string directory) {
  return std::make_shared<CheckedStorage>(
      std::move(storage), [directory = std::move(directory)](const std::string& path) {
        if (IsWithin(path, directory) && !HasPart(path, "..") && !path.contains('\0')) return;
        Fail(ErrorCode::kInvalidArgument,
             "The table in {} names {}, which the server does not follow. Mend the table's options.",
             directory, Excerpt(path));
      });
}

}  // namespace lochan::server

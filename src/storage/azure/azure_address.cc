#include "storage/azure/azure_address.h"

#include <algorithm>

#include "base/errors.h"
#include "base/process.h"
#include "base/text.h"
#include "http/loopback.h"
#include "options/store_options.h"
#include "storage/path.h"

namespace lochan::azure {
namespace {

constexpr std::string_view kPublicCloud = "core.windows.net";

bool IsPlainName(std::string_view name, std::string_view punctuation) {
  return !name.empty() && std::ranges::all_of(name, [&](char c) {
    return IsLetter(c) || IsDigit(c) || punctuation.contains(c);
  });
}

Account FromConnectionString(std::string_view text) {
  std::map<std::string, std::string> parts = {{"defaultendpointsprotocol", "https"}};
  for (const std::string_view part : Split(text, ';')) {
    const std::size_t equals = part.find('=');
    if (equals != std::string_view::npos)
      parts[Lower(Trim(part.substr(0, equals)))] = Trim(part.substr(equals + 1));
  }
  Account account{parts["accountname"], parts["blobendpoint"], parts["accountkey"],
                  parts["sharedaccesssignature"]};
  if (account.endpoint.empty() && !parts["endpointsuffix"].empty())
    account.endpoint =
        Format("{}://{}.blob.{}", parts["defaultendpointsprotocol"], account.name, parts["endpointsuffix"]);
  // One with a SAS names its account only in the endpoint.
  if (const auto url = ParseUrl(account.endpoint); url && account.name.empty())
    account.name = url->host.contains(".blob.") ? Split(url->host, '.')[0] : Split(url->path, '/')[1];
  if (account.name.empty()) {
    Fail(ErrorCode::kInvalidArgument,
         "The Azure connection string names no account. Give AccountName and AccountKey, or BlobEndpoint and "
         "SharedAccessSignature.");
  }
  return account;
}

Account FromOptions(const Options& options) {
  using namespace option;
  return {options.Text(kAzureAccount), options.Text(kAzureEndpoint), options.Text(kAzureKey),
          options.Text(kAzureSas)};
}

// What the single options may override. The variables' secret is not sent to an option's endpoint.
Account Underlying(const Options& options) {
  if (options.Has(option::kAzureConnection))
    return FromConnectionString(options.Text(option::kAzureConnection));
  if (options.Has(option::kAzureEndpoint)) return {};
  const std::string connection = Environment("AZURE_STORAGE_CONNECTION_STRING");
  if (!connection.empty()) return FromConnectionString(connection);
  return {Environment("AZURE_STORAGE_ACCOUNT"), "", Environment("AZURE_STORAGE_KEY"),
          Environment("AZURE_STORAGE_SAS_TOKEN")};
}

}  // namespace

Address::Address(std::string_view path) {
  const std::string_view store = StoreOf(path);
  const std::string_view authority = FileNameOf(store);
  key = path.substr(std::min(path.size(), store.size() + 1));
  container = Split(authority, '@')[0];
  cloud = kPublicCloud;
  if (!authority.contains('@')) return;
  const std::string_view host = authority.substr(container.size() + 1);
  account = Split(host, '.')[0];
  cloud = host.substr(std::min(host.size(), host.find('.', account.size() + 1) + 1));
}

std::string CanonicalPath(std::string_view rest) {
  std::string_view authority = Split(rest, '/')[0];
  std::string_view below = rest.substr(authority.size());
  std::string_view container = Split(authority, '@')[0];
  if (IsPlainName(authority, "-")) return Format("az://{}", rest);
  if (authority.contains('@')) {
    authority.remove_prefix(container.size() + 1);
  } else if (!below.empty()) {
    // DuckDB puts the container after the host.
    container = Split(below, '/')[1];
    below.remove_prefix(container.size() + 1);
  }
  const std::string host = Lower(authority);
  const std::string account(Split(host, '.')[0]);
  for (const std::string_view cloud : {kPublicCloud, std::string_view("core.chinacloudapi.cn"),
                                       std::string_view("core.usgovcloudapi.net")}) {
    const bool is_there =
        host == Format("{}.dfs.{}", account, cloud) || host == Format("{}.blob.{}", account, cloud);
    if (is_there && IsPlainName(account, "") && IsPlainName(container, "-"))
      return Format("abfss://{}@{}.dfs.{}{}", container, account, cloud, below);
  }
  // The message leaves the location out, because it may hold credentials.
  Fail(ErrorCode::kInvalidArgument,
       "An Azure location is written abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH or "
       "az://CONTAINER/PATH. "
       "Credentials and endpoints go in options.");
}

std::string Account::NameOf(const Address& address, const Options& options) {
  if (!address.account.empty()) return address.account;
  return options.Has(option::kAzureAccount) ? options.Text(option::kAzureAccount) : Underlying(options).name;
}

Account Account::Of(const Address& address, const Options& options) {
  Account account{NameOf(address, options)};
  for (const Account& layer : {Underlying(options), FromOptions(options)}) {
    if (!layer.name.empty() && layer.name != account.name) continue;
    if (!layer.endpoint.empty()) account.endpoint = layer.endpoint;
    if (!layer.key.empty() || !layer.sas_token.empty())
      std::tie(account.key, account.sas_token) = std::tie(layer.key, layer.sas_token);
  }
  if (!IsPlainName(account.name, "")) {
    Fail(ErrorCode::kInvalidArgument, "This Azure path names no storage account. Set one with -o {}=NAME.",
         option::kAzureAccount.key);
  }
  if (!account.key.empty() && !account.sas_token.empty())
    Fail(ErrorCode::kInvalidArgument, "The account {} has both a key and a SAS token. Give one.",
         account.name);
  if (account.sas_token.starts_with('?')) account.sas_token.erase(0, 1);

  if (account.endpoint.empty()) account.endpoint = Format("https://{}.blob.{}", account.name, address.cloud);
  while (account.endpoint.ends_with('/')) account.endpoint.pop_back();
  if (const auto url = ParseUrl(account.endpoint); !url || !url->is_http() || url->user || url->query) {
    Fail(ErrorCode::kInvalidArgument,
         "The endpoint of the account {} is not a plain URL. Write https://HOST, and give a SAS as {}.",
         account.name, option::kAzureSas.key);
  }
  if (account.key.empty() && IsExposed(account.endpoint))
    Fail(ErrorCode::kInvalidArgument, "A token would go to {} unencrypted. Use https://.", account.endpoint);
  return account;
}

}  // namespace lochan::azure

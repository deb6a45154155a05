#include "storage/azure/azure_connection.h"

#include <azure/identity/default_azure_credential.hpp>

#include "base/errors.h"
#include "base/text.h"
#include "options/store_options.h"
#include "storage/azure/azure_transport.h"
#include "storage/renewed.h"

namespace lochan::azure {
namespace {

using Azure::Core::Credentials::AccessToken;

// The SDK's default credentials. It would fail a request if one renewal failed, though the old token lasts.
class Identity final : public Azure::Core::Credentials::TokenCredential {
 public:
  Identity(const std::shared_ptr<Azure::Core::Http::HttpTransport>& transport, const Context& context)
      : TokenCredential("lochan"), tokens_([transport] { return Fetch(transport); }, context) {}

  // The SDK asks again for a token that is about to expire, which leaves the timing to `tokens_`.
  AccessToken GetToken(const Azure::Core::Credentials::TokenRequestContext& /*wanted*/,
                       const Azure::Core::Context& /*context*/) const override {
    return {tokens_.Get(), std::chrono::system_clock::now()};
  }

 private:
  // A new chain has no cached token.
  static Renewed<std::string>::Issued Fetch(
      const std::shared_ptr<Azure::Core::Http::HttpTransport>& transport) {
    Azure::Core::Credentials::TokenCredentialOptions options;
    options.Transport.Transport = transport;
    Azure::Core::Credentials::TokenRequestContext wanted;
    wanted.Scopes = {"https://storage.azure.com/.default"};
    // The chain does not retry its first request to the machine, nor say why it failed.
    for (int attempt = 0; attempt < 2; ++attempt) {
      try {
        const AccessToken token = Azure::Identity::DefaultAzureCredential(options).GetToken(wanted, {});
        return {token.Token, MillisOf(token.ExpiresOn)};
      } catch (const Azure::Core::Credentials::AuthenticationException&) {
        continue;
      }
    }
    Fail(ErrorCode::kPermissionDenied,
         "Azure's default credentials gave no token. Run `az login`, check the AZURE_* variables or the "
         "managed identity, or set {} or {}.",
         option::kAzureKey.key, option::kAzureSas.key);
  }

  mutable Renewed<std::string> tokens_;
};

// The service's own message is left out, since it can quote a signature.
Rejection RejectionOf(const Azure::Storage::StorageException& problem, std::string_view action,
                      std::string_view path) {
  const auto status = static_cast<int>(problem.StatusCode);
  const std::string& name = problem.ErrorCode;
  // A lease that a discard holds ends within seconds.
  const bool may_pass = status == 408 || status == 429 || (status >= 500 && status != 501) ||
                        name == "Md5Mismatch" || name == "LeaseIdMissing";
  ErrorCode code = ErrorCode::kIo;
  std::string remedy = "Check the account and the endpoint.";
  if (status == 401 || status == 403) {
    code = ErrorCode::kPermissionDenied;
    remedy = "Check the credentials, whether they have expired, and what they may do in this container.";
  } else if (name == "BlobOperationNotSupported") {
    remedy = "A file that was made through the Data Lake interface cannot be replaced. Delete it first.";
  } else if (name == "ContainerNotFound") {
    remedy = "Create the container, or correct its name.";
  } else if (name == "SnapshotsPresent") {
    remedy = "Delete the blob's snapshots.";
  } else if (may_pass) {
    remedy = Format("It went on failing: try again later, or raise {}.", option::kMaxAttempts.key);
  }
  const Error error(code, Format("Cannot {} {}: the store answered {}{}{}. {}", action, path, status,
                                 name.empty() ? "" : " ", name, remedy));
  return {may_pass ? Transient(error) : error, status, name};
}

}  // namespace

const blobs::BlobContainerClient& Connection::ContainerOf(std::string_view path) {
  const std::scoped_lock lock(mutex_);
  const std::string_view store = StoreOf(path);
  if (const auto found = containers_.find(store); found != containers_.end()) return found->second;

  const Address address(path);
  const Account account = Account::Of(address, options_);
  if (!transport_)
    transport_ = MakeTransport(std::chrono::milliseconds(options_.Number(option::kRequestTimeout)), context_);
  blobs::BlobClientOptions settings;
  settings.Transport.Transport = transport_;
  settings.Retry.MaxRetries = 0;
  const std::string url = Format("{}/{}", account.endpoint, address.container);
  const auto add = [&](const auto&... arguments) -> const blobs::BlobContainerClient& {
    return containers_.try_emplace(std::string(store), arguments..., settings).first->second;
  };
  if (!account.sas_token.empty()) return add(url + "?" + account.sas_token);
  if (!account.key.empty()) {
    try {
      Azure::Core::Convert::Base64Decode(account.key);
    } catch (const std::runtime_error&) {
      Fail(ErrorCode::kInvalidArgument, "The key of the account {} is not base64. Copy it again.",
           account.name);
    }
    return add(url, std::make_shared<Azure::Storage::StorageSharedKeyCredential>(account.name, account.key));
  }
  if (!account.endpoint.starts_with("https://"))
    Fail(ErrorCode::kInvalidArgument,
         "Azure's default credentials need https://, and the endpoint is {}. Give a key or a SAS token.",
         account.endpoint);
  if (!identity_) identity_ = std::make_shared<Identity>(transport_, context_);
  return add(url, identity_);
}

Backoff Connection::NewBackoff() const {
  return {context_, static_cast<int>(options_.Number(option::kMaxAttempts))};
}

void Connection::WaitOrThrow(std::string_view action, std::string_view path, Backoff& backoff) const {
  const auto wait_or_throw = [&](const auto& error) {
    if (IsTransient(error) && backoff.ShouldWarn()) context_.Warn(Format("Trying again. {}", error.what()));
    if (!IsTransient(error) || !backoff.PauseForRetry()) throw auto(error);
  };
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const Azure::Storage::StorageException& problem) {
    wait_or_throw(RejectionOf(problem, action, path));
  } catch (const NoAnswer& problem) {
    const Error error(
        ErrorCode::kIo,
        Format("Cannot {} {}: no answer from the store ({}). Check the endpoint and the network{}.", action,
               path, problem.what(),
               problem.may_pass ? "" : "; for a private certificate authority, set SSL_CERT_FILE"));
    wait_or_throw(problem.may_pass ? Transient(error) : error);
  } catch (const std::exception&) {
    wait_or_throw(
        Transient({ErrorCode::kIo,
                   Format("Cannot {} {}: the reply is not one of Azure's Blob service. Check the endpoint.",
                          action, path)}));
  }
}

std::optional<blobs::Models::BlobProperties> Connection::PropertiesOf(const std::string& path) {
  try {
    return Try("read", path, [&] {
      try {
        auto reply = BlobAt(path).GetProperties();
        RecordClockOffset(path, *reply.RawResponse);
        return std::move(reply.Value);
      } catch (const Azure::Storage::StorageException& problem) {
        if (problem.RawResponse) RecordClockOffset(path, *problem.RawResponse);
        throw;
      }
    });
  } catch (const Rejection& rejection) {
    if (!rejection.IsMissingBlob()) throw;
    return std::nullopt;
  }
}

bool Connection::HasMark(const std::string& path, const std::string& mark) {
  const std::optional<blobs::Models::BlobProperties> blob = PropertiesOf(path);
  return blob && blob->Metadata.contains(kMarkKey) && blob->Metadata.at(kMarkKey) == mark;
}

// The Date header has whole seconds, so the estimate errs towards the past. That is the safe side: a job's
// heartbeat never looks older than it is.
void Connection::RecordClockOffset(const std::string& path, const Azure::Core::Http::RawResponse& reply) {
  if (!reply.GetHeaders().contains("date")) return;
  const auto date =
      Azure::DateTime::Parse(reply.GetHeaders().at("date"), Azure::DateTime::DateFormat::Rfc1123);
  const std::scoped_lock lock(mutex_);
  clock_offsets_[std::string(StoreOf(path))] = MillisOf(date) - NowMillis();
}

std::int64_t Connection::ClockOffset(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  return clock_offsets_[std::string(StoreOf(path))];
}

bool IsDirectory(const Azure::Storage::Metadata& metadata) {
  return metadata.contains("hdi_isfolder") && EqualsIgnoreCase(metadata.at("hdi_isfolder"), "true");
}

std::int64_t MillisOf(const Azure::DateTime& time) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(time - Azure::DateTime(1970)).count();
}

std::string TextOf(const Azure::ETag& etag) {
  std::string text = etag.HasValue() ? etag.ToString() : "";
  std::erase(text, '"');
  return text;
}

Azure::ETag EtagOf(const FileInfo& file) {
  return file.etag.empty() ? Azure::ETag() : Azure::ETag(Format("\"{}\"", file.etag));
}

Azure::Core::IO::MemoryBodyStream BodyOf(std::string_view bytes) {
  const char* start = bytes.empty() ? "" : bytes.data();
  return Azure::Core::IO::MemoryBodyStream(reinterpret_cast<const std::uint8_t*>(start), bytes.size());
}

Azure::Storage::ContentHash HashOf(std::string_view md5) {
  return {{md5.begin(), md5.end()}, Azure::Storage::HashAlgorithm::Md5};
}

}  // namespace lochan::azure

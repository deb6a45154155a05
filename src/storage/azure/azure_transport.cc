#include "storage/azure/azure_transport.h"

#include <azure/core/http/http.hpp>
#include <azure/core/http/raw_response.hpp>

#include "http/http_client.h"

namespace lochan::azure {
namespace {

namespace http = Azure::Core::Http;

class OwnedBody final : public Azure::Core::IO::BodyStream {
 public:
  explicit OwnedBody(std::string bytes) : bytes_(std::move(bytes)) {}

  std::int64_t Length() const override { return std::ssize(bytes_); }
  void Rewind() override { offset_ = 0; }

 private:
  std::size_t OnRead(std::uint8_t* out, std::size_t most, const Azure::Core::Context& /*context*/) override {
    const std::size_t count = bytes_.copy(reinterpret_cast<char*>(out), most, offset_);
    offset_ += count;
    return count;
  }

  std::string bytes_;
  std::size_t offset_ = 0;
};

class Transport final : public http::HttpTransport {
 public:
  Transport(std::chrono::milliseconds timeout, const Context& context) : client_("", timeout, context) {}

  std::unique_ptr<http::RawResponse> Send(http::Request& given,
                                          const Azure::Core::Context& context) override {
    HttpRequest request{.method = given.GetMethod().ToString(),
                        .url = given.GetUrl().GetAbsoluteUrl(),
                        .is_repeatable = true,
                        .is_bulk = true};
    // Only requests to the machine's own identity service have one of these headers.
    for (const char* header : {"metadata", "secret", "x-identity-header"})
      request.is_direct = request.is_direct || given.GetHeaders().contains(header);
    for (const auto& [name, value] : given.GetHeaders()) request.headers[name] = value;
    if (Azure::Core::IO::BodyStream* body = given.GetBodyStream()) {
      request.body.resize(body->Length());
      body->ReadToCount(reinterpret_cast<std::uint8_t*>(request.body.data()), request.body.size(), context);
    }

    HttpReply reply = client_.Send(request);
    if (reply.outcome != HttpReply::Outcome::kAnswered)
      throw NoAnswer(reply.body, reply.outcome != HttpReply::Outcome::kUnusable);
    auto response =
        std::make_unique<http::RawResponse>(1, 1, static_cast<http::HttpStatusCode>(reply.status), "");
    // The SDK would try to parse an error's XML, even in the reply to a HEAD.
    if (reply.body.empty()) reply.headers.erase("content-type");
    for (const auto& [name, value] : reply.headers) response->SetHeader(name, value);
    response->SetBodyStream(std::make_unique<OwnedBody>(std::move(reply.body)));
    return response;
  }

 private:
  HttpClient client_;
};

}  // namespace

std::shared_ptr<http::HttpTransport> MakeTransport(std::chrono::milliseconds timeout,
                                                   const Context& context) {
  return std::make_shared<Transport>(timeout, context);
}

}  // namespace lochan::azure

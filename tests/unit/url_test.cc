#include "http/url.h"

#include <gmock/gmock.h>

#include "catalog/hive/connection.h"
#include "catalog/sql/server_address.h"
#include "lochan/error.h"

namespace lochan {
namespace {

TEST(UrlTest, GivesEachPartAsWritten) {
  const Url url = ParseUrl("HTTPS://me:p%40@[fe80::1%25eth0]:81/a/../b%2F?x=1+2#").value();
  EXPECT_EQ(url.scheme, "https");
  EXPECT_EQ(url.user, "me");
  EXPECT_EQ(url.password, "p%40");
  EXPECT_EQ(url.host, "fe80::1%eth0");
  EXPECT_EQ(url.port, 81);
  EXPECT_EQ(url.path, "/a/../b%2F");
  EXPECT_EQ(url.query, "x=1+2");
  EXPECT_EQ(url.fragment, "");
}

TEST(UrlTest, NeverTakesAPathForAHost) {
  for (const char* text : {"mysql:///db", "http:/db", "http://", "file:///db", "db", ""})
    EXPECT_FALSE(ParseUrl(text)) << text;
}

TEST(UrlTest, OnlyFormsTakePlusForASpaceAndPassOverBadEscapes) {
  EXPECT_EQ(PercentDecode("a+%2f%2541"), "a+/%41");
  EXPECT_EQ(PercentDecode(""), "");
  for (const char* text : {"%", "%4", "%zz", "%%41", "%00"}) EXPECT_FALSE(PercentDecode(text)) << text;
  EXPECT_EQ(FormEncode("a b*~+/"), "a+b*%7E%2B%2F");
  EXPECT_EQ(FormDecode("a+b%2B%zz%"), "a b+%zz%");
}

TEST(UrlTest, ADatabasesAddressMayHoldUnescapedPunctuation) {
  const ServerAddress address = ParseServerAddress("mysql://me@corp:a#b@c: d+%2F@[::1]/d#1", {3306});
  EXPECT_EQ(address.password, "a#b@c: d+/");
  EXPECT_EQ(address.Describe(), "mysql://me@corp@[::1]:3306/d#1");
}

TEST(UrlTest, ADatabasesHostMayBeASocketsDirectory) {
  const ServerAddress address = ParseServerAddress("postgresql://me@%2Fvar%2frun:5433/d", {5432});
  EXPECT_EQ(address.host, "/var/run");
  EXPECT_EQ(address.port, 5433);
  EXPECT_EQ(address.sslmode, "");
}

TEST(UrlTest, AMetastoresAddressIsAListOfHostsAndPorts) {
  const std::vector<hive::Endpoint> endpoints = hive::ParseEndpoints("thrift://a_b/, thrift://[::1]:1");
  EXPECT_THAT(endpoints, testing::ElementsAre(testing::FieldsAre("a_b", 9083), testing::FieldsAre("::1", 1)));
  for (const char* text :
       {"thrift://a/b", "thrift://a?b", "thrift://a#b", "thrift://@a", "thrift://a,http://b"})
    EXPECT_THROW(hive::ParseEndpoints(text), Error) << text;
}

}  // namespace
}  // namespace lochan

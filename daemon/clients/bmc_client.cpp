// How a BmcClient reads pages and collections.
#include "daemon/clients/bmc_client.hpp"

#include <utility>

#include "common/base/containers.hpp"
#include "common/text/text.hpp"
#include "daemon/clients/bmc_links.hpp"
#include "daemon/clients/bmc_replies.hpp"

namespace gcipu {
namespace {

constexpr size_t max_reply_bytes = size_t{1} << 20;
constexpr size_t max_members = 256;
constexpr size_t max_pages = 256;
/// After this many since the trouble was last taken, it is the BMC that is stuck and not a page.
constexpr int max_timeouts = 2;
/// A login that we stop waiting for still counts against the account, so it gets longer.
constexpr auto login_limit = std::chrono::seconds(40);
constexpr int max_redirects = 3;

}  // namespace

void BmcClient::Answer::fail() const {
  if (response.status == 401) throw LoginRefused();
  if (response.is_success()) throw Error(fmt::format("{} is not a JSON object", printable(path)));
  const auto cause = fmt::format("it answers {} for {}", response.status, printable(path));
  if (is_busy()) throw ServiceBusy(cause);
  throw Error(cause);
}

BmcClient::BmcClient(Loop& loop, Ipv4 address, const std::string& link)
    : http_(loop, {{address, port}, link}, HttpClient::Security::tls, max_reply_bytes) {}

void BmcClient::cut_short() {
  is_cut_short_ = true;
  if (is_reading_) http_.hang_up();
}

/// Only a read is cut short. A login that was would leave a session that we could not close.
Task<HttpResponse> BmcClient::send(HttpRequest request) {
  const bool is_read = request.method == "GET";
  if (is_read && is_cut_short_) throw VisitCutShort();
  is_reading_ = is_read;
  try {
    HttpResponse response = co_await http_.send(request);
    is_reading_ = false;
    co_return response;
  } catch (const Error&) {
    is_reading_ = false;
    if (is_read && is_cut_short_) throw VisitCutShort();
    throw;
  }
}

Task<BmcClient::Answer> BmcClient::follow(HttpRequest request) {
  Answer answer;
  for (int hop = 0; hop <= max_redirects; ++hop) {
    answer.response = co_await send(request);
    answer.path = request.path;
    request.path = local_path(answer.response.header("location"), answer.path);
    const unsigned status = answer.response.status;
    // A 303 says that the request was carried out, so it must not be made twice.
    if (status / 100 != 3 || request.path.empty() || (status == 303 && request.method != "GET"))
      break;
    // A wrong password may be sent to a login form, where it would count again.
    if (is_logging_in_ && (status == 302 || status == 303) &&
        last_segment(request.path) != last_segment(answer.path))
      break;
  }
  answer.body = parse_reply(answer.response.body, answer.path);
  co_return answer;
}

HttpRequest BmcClient::request_for(std::string method, std::string path, std::string body) const {
  const bool has_own_session = path.starts_with(older_root) && !older_authorization_.empty();
  HttpRequest request{std::move(method), std::move(path),
                      has_own_session ? older_authorization_ : authorization_, std::move(body)};
  request.headers["accept"] = "application/json";
  request.headers["odata-version"] = "4.0";
  if (is_logging_in_) request.limits.time = login_limit;
  return request;
}

Task<BmcClient::Answer> BmcClient::ask(std::string method, std::string path, std::string body) {
  const HttpRequest request = request_for(std::move(method), std::move(path), std::move(body));
  Answer answer = co_await follow(request);
  if (answer.response.status == 403 && demands_password_change(answer.body))
    throw PasswordChangeRequired();
  co_return answer;
}

void BmcClient::complain(std::string trouble) {
  if (trouble_.empty()) trouble_ = std::move(trouble);
}

std::string BmcClient::take_trouble() {
  timeouts_ = 0;
  return std::exchange(trouble_, {});
}

/// Throws the exception that is being handled again, if the visit cannot go on.
void BmcClient::note_trouble(const Error& error, const std::string& path) {
  const bool is_refusal = dynamic_cast<const LoginRefused*>(&error) != nullptr;
  // With Basic authentication every request is a login, and another could lock the account.
  const bool is_failed_login =
      is_refusal && request_for("GET", path).headers.contains("authorization");
  if (is_failed_login || dynamic_cast<const PasswordChangeRequired*>(&error) != nullptr) throw;
  const std::string cause = is_refusal ? "it answers 401 in a session" : error.what();
  const bool names_page = cause.find(" /") != std::string::npos || cause.starts_with('/');
  complain(names_page ? cause : fmt::format("{} ({})", cause, printable(path)));
  if (dynamic_cast<const HttpTimeout*>(&error) != nullptr && ++timeouts_ >= max_timeouts) throw;
}

Task<Json> BmcClient::get(std::string path, ReplyLimits limits) {
  if (path.empty()) co_return Json();
  try {
    Answer answer;
    if (path.starts_with(older_root)) {
      answer = co_await read_older(path, limits);
    } else {
      HttpRequest request = request_for("GET", path);
      request.limits = limits;
      answer = co_await follow(request);
    }
    if (answer.is_absent()) co_return Json();
    if (answer.response.status == 403 && demands_password_change(answer.body))
      throw PasswordChangeRequired();
    if (!answer.response.is_success() || !answer.body.is_object()) answer.fail();
    co_return std::move(answer.body);
  } catch (const Error& error) {
    note_trouble(error, path);
  }
  co_return Json();
}

Task<Json> BmcClient::get_member(Json listed, ReplyLimits limits) {
  const std::string path = link_path(listed);
  Json page = co_await get(path, limits);
  if (!page.is_null()) {
    // Requests about it go where it was found.
    page["@odata.id"] = path;
    co_return page;
  }
  // A service may expand its members unasked, and give them no pages of their own.
  if (listed.is_object() && listed.contains("Id")) co_return listed;
  complain(path.empty() ? "it lists a member with no link that can be followed"
                        : fmt::format("it lists {}, and has no such page", printable(path)));
  co_return Json();
}

void BmcClient::Pager::cut_off(const char* why) {
  client_.complain(fmt::format("{} {}", printable(first_), why));
  next_.clear();
}

Task<Json> BmcClient::Pager::next(ReplyLimits limits) {
  const std::string path = std::exchange(next_, {});
  asked_.insert(path);
  Json page = co_await client_.get(path, limits);
  const Json& members = member(page, "Members");
  const size_t count = members.is_array() ? members.size() : 0;
  // A service that does not know $skip gives its first page again.
  if (asked_.size() > 1 && (page.is_null() || (count > 0 && members[0] == first_member_))) {
    cut_off("does not give all its members");
    co_return Json();
  }
  if (members_ == 0 && count > 0) first_member_ = members[0];
  members_ += count;

  std::string link = string_member(page, "Members@odata.nextLink");
  if (link.empty()) link = string_member(page, "@odata.nextLink");
  const Json& total = member(page, "Members@odata.count");
  if (link.empty() && total.is_number() && total > members_)
    link = fmt::format("{}{}$skip={}", first_, first_.find('?') == std::string::npos ? '?' : '&',
                       members_);
  next_ = local_path(link);
  if (!link.empty() && (next_.empty() || asked_.contains(next_)))
    cut_off("does not give all its members");
  if (has_more() && asked_.size() == max_pages) cut_off("has more pages than are read");
  co_return page;
}

Task<std::vector<Json>> BmcClient::list(std::string path) {
  std::vector<Json> items;
  Pager pager(*this, path);
  while (pager.has_more() && items.size() <= max_members) {
    const Json page = co_await pager.next();
    append(items, member(page, "Members"));
  }
  if (items.size() > max_members) {
    complain(
        fmt::format("{} has more than the {} members that are read", printable(path), max_members));
    items.resize(max_members);
  }
  co_return items;
}

Task<std::vector<Json>> BmcClient::members_of(std::string collection) {
  const std::string path = link_path(member(root_, collection));
  std::vector<Json> members = co_await list(path);
  for (Json& one : members) one = co_await get_member(one);
  co_return members;
}

Task<bool> BmcClient::read_root() {
  const Answer root = co_await ask("GET", "/redfish/v1/");
  if (root.response.status >= 500) root.fail();
  if (root.response.is_success() && is_service_root(root.body)) {
    root_ = root.body;
    co_return true;
  }
  // Any web server may answer 401 to everything, so the older one must show itself in its words.
  if (root.response.status != 404 && !is_older_servers_refusal(root.body)) co_return false;
  const Answer older = co_await ask("GET", older_root);
  co_return older.response.status == 401;
}

}  // namespace gcipu

#include "daemon/runtime/turns.hpp"

#include "daemon/runtime/log.hpp"
#include "daemon/runtime/tally.hpp"
#include "tests/unit/helpers.hpp"

namespace gcipu::test {
namespace {

struct Queue {
  void ask(Party party, char name, size_t times = 1) {
    const auto job = [this, name](const Callback& done) {
      served += name;
      done();
    };
    for (size_t i = 0; i < times; ++i) turns.wait(party, job, [this, name] { refused += name; });
  }

  Loop loop;
  Turns turns{loop};
  std::string served;
  std::string refused;
};

}  // namespace

TEST_CASE_METHOD(Queue, "turns go round the users, and every other one is the admins'") {
  ask({1000}, 'a', 4);
  ask({1001}, 'b', 2);
  ask({0, true}, 'R', 2);
  loop.run();
  CHECK(served == "RaRbabaa");
}

TEST_CASE_METHOD(Queue, "turns are refused only to the user who waits for most") {
  ask({1000}, 'a', Turns::max_waiting + 1);
  ask({1001}, 'b');
  ask({0, true}, 'R');
  CHECK(refused == "aa");
  loop.run();
  CHECK(served.starts_with("Raba"));
  CHECK(served.size() == Turns::max_waiting + 1);
}

TEST_CASE("turns let the loop's other work in between them") {
  Loop loop;
  Turns turns(loop);
  std::string order;
  const auto job = [&](const Callback& done) {
    order += 'r';
    loop.post([&] { order += 'D'; });
    done();
  };
  for (uint32_t user = 0; user < 3; ++user) turns.wait({user}, job, [] {});
  loop.run();
  CHECK(order == "rDrDrD");
}

TEST_CASE("a place is taken from the one who holds most, until the shares are level") {
  Tally tally;
  uint64_t connection = 0;
  for (const uint32_t holder : {7U, 8U, 8U, 9U, 9U, 8U}) tally.add(++connection, holder);
  CHECK(tally.gives_way_to(1) == 2U);
  CHECK(tally.gives_way_to(7) == 2U);
  CHECK(!tally.gives_way_to(9));
  CHECK(!tally.gives_way_to(8));
}

TEST_CASE("one unit's flood of events does not use up the log's limit") {
  Loop loop;
  Log log(loop);
  std::map<int, int> logged;
  log.listeners.emplace_back([&](const Event& event) { ++logged[event.unit.value_or(0)]; });
  for (int i = 0; i < 1000; ++i) log.emit({.name = "part-state", .unit = 2});
  log.emit({.name = "part-state", .unit = 3});
  CHECK(logged[2] < 1000);
  CHECK(logged[3] == 1);
}

}  // namespace gcipu::test

#include "persistence/metadata/generation.hpp"

#include "persistence/metadata/transaction.hpp"
#include "persistence/metadata/values.hpp"

namespace berth::sql {

std::uint64_t read_generation(database& source) {
  return to_count(select(source, {"SELECT generation FROM berth_store"}).at(0).at(0));
}

std::uint64_t advance_generation(database& target) {
  rows raised;
  transact(target, [&](connection& link) {
    raised =
        link.run({"UPDATE berth_store SET generation = CASE WHEN generation < $1 THEN $1 "
                  "ELSE generation + 1 END RETURNING generation",
                  {of(link.now())}});
  });
  return to_count(raised.at(0).at(0));
}

}  // namespace berth::sql

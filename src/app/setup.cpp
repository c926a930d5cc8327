// What all kinds of work share in being set up.
#include "app/setup.hpp"

#include <algorithm>

#include "app/chosen_engines.hpp"
#include "work/supervisor.hpp"

namespace lehmer {

std::function<void(const std::string&)> Workshop::teller() const {
  return [&observer = context.observer](const std::string& text) { observer.note(text); };
}

std::unique_ptr<EngineSource> Workshop::engines(Exponent p, std::uint64_t squarings) const {
  const EngineChoice choice = choose_engine(command.engine, p, squarings, door);
  mind_display(choice.card);
  return std::make_unique<ChosenEngines>(choice, p, door, &context.observer);
}

std::optional<gpu::Card> Workshop::card(Seconds time_on_cpu) const {
  const CardChoice choice = choose_card_or_cpu(command.engine, time_on_cpu, door);
  if (!choice.note.empty()) context.observer.note(choice.note);
  if (choice.card) {
    context.observer.note(card_text(*choice.card) + ".");
    mind_display(*choice.card);
  }
  return choice.card;
}

void Workshop::mind_display(const gpu::Card& card) const {
  if (card.drives_display) context.policy.step_time = std::min(context.policy.step_time, kDisplayStepTime);
}

std::function<bool()> sign_of_life(const RunContext& context) {
  return [&stop = context.stop] {
    const DeviceWatch alive;
    return !stop;
  };
}

void require_valid(const Order& order) {
  std::visit([](const auto& kind) { require_valid(kind); }, order);
}

Setup set_up(const Order& order, const Workshop& workshop) {
  const DeviceWatch watch;
  return std::visit([&](const auto& kind) { return set_up(kind, workshop); }, order);
}

}  // namespace lehmer

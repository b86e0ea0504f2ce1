// The time that an open round has left.

import { ledger } from "../data/ledger.js";
import { minutes } from "../format.js";

/** As "3:25 left". Without the stream the round may have ended already, so no time is given. @param {Api.Call} call */
export function countdown({ deadline }) {
  if (ledger.link !== "connected") return "Not known yet";
  return `${minutes(Date.parse(deadline) - ledger.clock.now())} left`;
}

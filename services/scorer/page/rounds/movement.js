// What a payment is, in words. The server infers it from earlier sightings.

/** @type {Record<string, {name: string, about: string} | undefined>} */
const MOVEMENTS = {
  MOVEMENT_DEPOSIT: { name: "Deposit", about: "The money enters a hub, or one of its deposit addresses." },
  MOVEMENT_WITHDRAWAL: { name: "Withdrawal", about: "The money leaves a hub." },
  MOVEMENT_SWEEP: { name: "Sweep", about: "A deposit address pays its owner money that already counted as a deposit." },
  MOVEMENT_INTERNAL: { name: "Internal move", about: "The money stays with one owner." },
  MOVEMENT_BETWEEN_HUBS: { name: "Between hubs", about: "One owner's hub pays another's." },
  MOVEMENT_OTHER: { name: "Payment", about: "It is not known to enter or leave a hub." },
};

export const ROLES_KEY =
  "A hub is an exchange's address, or one that many wallets pay. A deposit address passes money on to one hub, and " +
  "shows its name. Movements, and words with a dashed edge, are inferred from earlier transfers.";

/** @param {{movement?: string}} payment a transfer, or one of its payees */
export const movementOf = ({ movement = "" }) => MOVEMENTS[movement];

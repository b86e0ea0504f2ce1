// How much of a round a request for rounds asks for. It must agree with crates/runtime/src/api/filter.rs.

import { payeesOf, payerOf } from "../views/party.js";

/** @typedef {Record<string, string>} Request The fields of a ListRoundsRequest, as a URL gives them. */
/** @typedef {{amount: string, symbol: string, usdValue?: number, isPart: boolean}} Share */

const PLUMBING = ["MOVEMENT_INTERNAL", "MOVEMENT_BETWEEN_HUBS", "MOVEMENT_SWEEP"];

/** @param {string} a @param {string} b */
const isSame = (a, b) => a.toLowerCase() === b.toLowerCase();

/** @param {Api.Party} party */
function isOwned(party, name = "", kind = "") {
  if (name && name === party.hub) return true;
  return (!name || isSame(name, party.name)) && (!kind || isSame(kind, party.kind));
}

/** @param {Request} request @param {Api.Party} payer @param {Api.Payee} payee */
function wants(request, payer, payee) {
  const { payerName, payerKind, payeeName, payeeKind, recipient, addresses, movements } = request;
  const [byPayer, movement] = [payerName || payerKind, payee.movement ?? ""];
  const isWithdrawal = movement === "MOVEMENT_DEPOSIT" && payer.role === "ROLE_HUB";
  const isAsked = movements
    ? movements.split(",").some((one) => one === movement || (isWithdrawal && one === "MOVEMENT_WITHDRAWAL"))
    : !((byPayer || payeeName || payeeKind) && PLUMBING.includes(movement));
  return (
    isAsked &&
    (!byPayer || payer.role !== "ROLE_DEPOSIT_ADDRESS" || movement === "MOVEMENT_SWEEP") &&
    isOwned(payee, payeeName, payeeKind) &&
    (!recipient || recipient === payee.address) &&
    (!addresses || [payer.address, payee.address].includes(addresses))
  );
}

/** @param {Request} request @param {Api.Transfer} transfer */
const picksPayees = (request, { sender }) =>
  (request.addresses && request.addresses !== sender) ||
  ["payerName", "payerKind", "payeeName", "payeeKind", "recipient", "movements"].some((field) => request[field]);

/** The payees that the request means, largest first. @param {Request} request @param {Api.Transfer} transfer */
export const wantedPayees = (request, transfer) =>
  payeesOf(transfer).filter((payee) => wants(request, payerOf(transfer), payee));

/** What went to the payees that the request means. @param {Request} request @param {Api.Transfer} transfer @returns {Share} */
export function shareOf(request, transfer) {
  const { amount, amountRaw, symbol, decimals, usdValue, payeesLeftOut } = transfer;
  const wanted = wantedPayees(request, transfer);
  const paid = wanted.reduce((sum, payee) => sum + BigInt(payee.amountRaw || amountRaw), 0n);
  const wantsAll = payeesLeftOut > 0 && wanted.length === payeesOf(transfer).length;
  if (!picksPayees(request, transfer) || wantsAll || paid >= BigInt(amountRaw))
    return { amount, symbol, usdValue, isPart: false };
  const dollars = usdValue === undefined ? undefined : usdValue * (Number(paid) / Number(amountRaw));
  return { amount: String(Number(paid) / 10 ** decimals), symbol, usdValue: dollars, isPart: true };
}

/** @param {Request} request @param {Api.Round} round */
export function passes(request, { call, state }) {
  const { transfer, probability } = call;
  const { coinType, startTime, endTime, minHubChance } = request;
  const [payer, time] = [payerOf(transfer), Date.parse(transfer.checkpointTime)];
  const hubChance = call.outlook.find(({ event }) => event === "EVENT_REACH_HUB")?.probability ?? -1;
  const fits =
    (!request.state || request.state === state) &&
    (!startTime || time >= Date.parse(startTime)) &&
    (!endTime || time < Date.parse(endTime)) &&
    (!coinType || isSame(coinType, transfer.symbol) || coinType === transfer.coinType) &&
    !(request.excludeRoutine && call.routine) &&
    !(request.routineOnly && !call.routine) &&
    !(request.seenBeforeOnly && !call.senderSeenBefore) &&
    !(request.neverSeenOnly && call.senderSeenBefore) &&
    probability >= Number(request.minProbability ?? 0) &&
    probability <= Number(request.maxProbability ?? 1) &&
    (!minHubChance || hubChance >= Number(minHubChance)) &&
    (!request.sender || request.sender === payer.address) &&
    isOwned(payer, request.payerName, request.payerKind) &&
    (!picksPayees(request, transfer) || wantedPayees(request, transfer).length > 0);
  if (!fits) return false;
  // An unpriced transfer may be of any size.
  const { amount, usdValue = Infinity } = shareOf(request, transfer);
  return Number(amount) >= Number(request.minAmount ?? 0) && usdValue >= Number(request.minUsd ?? 0);
}

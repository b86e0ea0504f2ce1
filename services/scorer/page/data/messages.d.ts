// The fields of proto/rimba/v1 that the page reads, as proto JSON. 64-bit numbers are strings.

declare namespace Api {
  interface Labels {
    stream: string;
    memory: string;
  }
  interface Tally {
    yes: number;
    total: number;
  }
  interface Interval {
    low: number;
    high: number;
  }
  interface Chain {
    checkpoint: string;
    checkpointTime?: string;
    stale: boolean;
    stream: string;
    history?: { read: string; total: string };
  }
  interface Forecast {
    forecaster: string;
    probability: number;
    abstainReason: string;
  }
  interface Citation {
    noteId: string;
    distance: number;
    tally: Tally;
    weight: number;
  }
  interface Party {
    address: string;
    name: string;
    kind: string;
    role?: string;
    hub?: string;
  }
  interface Payee extends Party {
    movement?: string;
    amountRaw: string;
  }
  interface Question {
    event: string;
    withinMinutes: number;
  }
  interface Chance extends Question {
    probability: number;
  }
  interface ChanceOutcome extends Question {
    state: string;
  }
  interface Transfer {
    transactionDigest: string;
    sender: string;
    coinType: string;
    amountRaw: string;
    recipients: string[];
    checkpoint: string;
    checkpointTime: string;
    symbol: string;
    amount: string;
    decimals: number;
    payer?: Party;
    payees?: Payee[];
    payeesLeftOut: number;
    movement: string;
    source?: Party;
    /** In seconds, such as "12.5s". */
    priceAge?: string;
    usdValue?: number;
  }
  interface Call {
    roundId: string;
    origin: string;
    probability: number;
    abstainReason: string;
    species: string;
    forecasts: Forecast[];
    citations: Citation[];
    reasons: string[];
    transfer: Transfer;
    deadline: string;
    question: { horizonMinutes: number };
    labels: Labels;
    modelVersion: string;
    historyComplete: boolean;
    late: boolean;
    memoryState: string;
    fromHistory: boolean;
    senderSeenBefore: boolean;
    routine: boolean;
    flood: boolean;
    outlook: Chance[];
  }
  interface Resolution {
    checkpoint: string;
    checkpointTime?: string;
    transactionDigest: string;
    transfer?: Transfer;
  }
  interface Round {
    call: Call;
    state: string;
    resolution?: Resolution;
    outlook: ChanceOutcome[];
    ledToFlood?: boolean;
  }
  interface Event {
    cursor: string;
    call?: Call;
    resolution?: Round;
    heartbeat?: { gap?: Gap };
    replayed: boolean;
    chain: Chain;
  }
  interface Coin {
    coinType: string;
    symbol: string;
    thresholdRaw: string;
  }
  interface Gap {
    firstCheckpoint: string;
    lastCheckpoint: string;
    reason: string;
    startTime?: string;
  }
  interface Status {
    chain: Chain;
    coins: Coin[];
    gaps: Gap[];
    gapCount: number;
    headlineLabels: Labels;
    currentLabels?: Labels;
    rounds: number;
    openRounds: number;
    explorerUrl: string;
    serverTime: string;
  }
  interface Difference {
    baseline: string;
    brierDifference: number;
    rounds: number;
    wallets: number;
    interval?: Interval;
  }
  interface Bin {
    rounds: number;
    meanProbability: number;
    yesShare: number;
  }
  interface ScoreRow {
    subset: string;
    day: string;
    forecaster: string;
    coin: string;
    rounds: number;
    wallets: number;
    brier: number;
    brierInterval?: Interval;
    logLoss: number;
    logLossInterval?: Interval;
    skill: number;
    skillInterval?: Interval;
    differences: Difference[];
    calibration: Bin[];
    abstentionShare: number;
  }
  interface Counts {
    scored: number;
    void: number;
    pending: number;
    excluded: number;
    late: number;
    nearGap: number;
    unsettled: number;
    flood: number;
  }
  interface Scores {
    rows: ScoreRow[];
    coinRows: ScoreRow[];
    counts: Counts;
  }
  interface Scorecard extends Scores {
    headline: Scores & { labels: Labels; emptyReason: string };
    rowsLabel: string;
    event: string;
    withinMinutes: number;
  }
  interface Standing {
    rank: number;
    forecaster: string;
    bot: boolean;
    model: string;
    referenceBrier: number;
    rounds: number;
    wallets: number;
    brier: number;
    brierInterval?: Interval;
    differences: Difference[];
  }
  interface Note {
    noteId: string;
    text: string;
    species: string;
    tally: Tally;
    supersedes: string[];
    supersededBy: string;
    state: string;
    blobId: string;
    error: string;
    recordedAt?: string;
  }
  interface Total {
    sightings: number;
    amount: string;
    usdValue?: number;
    unpriced: number;
    unknownAmounts: number;
  }
  interface WalletCoin {
    symbol: string;
    sent?: Total;
    received?: Total;
  }
  interface Counterparty extends Party {
    coins: WalletCoin[];
    sightingsSentTo: number;
    sightingsReceivedFrom: number;
  }
  interface Wallet extends Party {
    sightingsSent: number;
    sightingsReceived: number;
    firstSightingTime?: string;
    lastSightingTime?: string;
    coins: WalletCoin[];
    movedAgain?: Tally;
    /** In seconds, such as "12.5s". */
    medianTimeToMove?: string;
    counterparties: Counterparty[];
    openRoundCount: number;
    routine: boolean;
  }
  interface Hop {
    roundId: string;
    parentRoundId: string;
    depth: number;
    transfer: Transfer;
    tracedAmount: string;
  }
  interface Owner {
    name: string;
    kind: string;
    hub: string;
  }
  interface OwnerFlow extends Owner {
    inflowUsd: number;
    outflowUsd: number;
    netUsd: number;
    unpriced: number;
  }
  interface Flow extends Owner {
    symbol: string;
    inflow?: Total;
    outflow?: Total;
    netAmount: string;
    netUsdValue?: number;
    fromHubs?: Total;
    toHubs?: Total;
    series: { startTime: string; netUsdValue?: number }[];
  }
  interface Routes {
    wallet: Wallet;
    names: { names: string[]; count: number };
    trace: { hops: Hop[]; reachedHubsAmount: string; unseenAmount: string; truncated: boolean };
    flows: { rows: Flow[]; owners: OwnerFlow[]; startTime?: string; endTime?: string; note: string };
    status: Status;
    round: { round: Round };
    rounds: { rounds: Round[]; nextPageToken: string; cursor: string; warning: string };
    notes: { notes: Note[]; nextPageToken: string };
    scorecard: Scorecard;
    leaderboard: { standings: Standing[]; method: string; reference: string };
  }
}

// The data that page.py and page_data.py write, and the state that the address holds.

interface ReportData {
  tasks: Task[];
  /** A folder's items and pictures are files. A single page holds them itself. */
  itemFolder?: string;
  pictureFolder?: string;
  items?: Record<string, Case>;
  pictures?: Record<string, string>;
}

interface Task {
  title: string;
  /** A single page lists fewer items than this. */
  total: number;
  isArticle: boolean;
  metric: string;
  /** For a good and a bad answer, if the task has such. */
  words: string[];
  meaning: string;
  models: { id: string; title: string; short: string; mark: string; colour: number }[];
  /** By the places of two models, the lower first. */
  leads: Record<string, string>;
  groupings: { id: string; label: string; groups: string[] }[];
  outcomes: (Outcome | null)[];
  items: Entry[];
}

interface Entry {
  id: string;
  key: string;
  title: string;
  /** Its place among the groups of each grouping. */
  groups: number[];
  alike: number;
  /** For each model, a place in the task's outcomes. */
  outcomes: number[];
}

interface Outcome {
  status: string;
  score: number | null;
  mark: string;
  good: boolean | null;
  flags: string[];
  shapes: string[];
  error_type: string | null;
}

interface Case {
  title: string;
  /** Runs of texts and pictures, which answers and rounds name by their place here. */
  views: Part[][];
  answers: (Answer | null)[];
}

interface Part {
  text?: string;
  nodes?: Formatted[];
  picture?: string;
  /** The picture that belongs at a placeholder. */
  slot?: string;
}

type Formatted = string | [string, Record<string, string>, ...Formatted[]];

interface Answer {
  title: string;
  shown: number;
  scores: Record<string, string>;
  failure: string | null;
  notes: string[];
  rounds: Round[];
  drawn: number | null;
  judge: string;
  judgeSaid: Record<string, Said>;
  verdicts: { judge: string; type: string; also: string[]; reason: string }[];
}

type Reading = string | string[];

interface Round {
  name: string;
  said?: Said;
  isRight?: boolean;
  expected?: Reading;
  parsed?: Reading;
  lenient?: Reading;
  byJudge?: Reading;
  shape?: string;
  question?: number;
  candidates?: number;
}

interface Said {
  text: string;
  reasoning: string;
  isCutOff: boolean;
  tries: number;
}

/** Names, and never places, so that a link outlives a rebuild. */
interface State {
  task?: string;
  model?: string;
  other?: string;
  status?: string;
  error?: string;
  /** The outcomes of both models, such as "right-wrong". */
  both?: string;
  missed?: string;
  search?: string;
  item?: string;
  order?: string;
  [grouping: `by.${string}`]: string | undefined;
}

type Step = "typing" | "arrow key";

/** All that follows from a state. */
interface View {
  /** Without the names that this report does not have, which are in `unknown`. */
  state: State;
  unknown: string[];
  task: Task;
  /** The place of the model, and that of the one beside it. */
  models: number[];
  /** These two counts allow for the other filters. */
  missedCount: number;
  bothCounts: Map<string, number>;
  matches: Entry[];
  current: Entry | undefined;
}

/** An answer, with its model's name. */
interface Named {
  name: string;
  answer: Answer;
}

type Child = Node | string | false | null | undefined | Child[];

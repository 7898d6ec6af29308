export interface CsvFlags {
  dateOrder?: 'dmy' | 'mdy';
  timeZone?: string;
  ignoreColumn?: string[];
}
